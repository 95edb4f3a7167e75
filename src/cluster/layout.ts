import { hash } from 'node:crypto';
import type { Manifest } from '../../index/manifest.js';
import { fieldWeights, type Settings } from '../collection/settings.js';

/** Raise this with any change to the records or the mapping. */
export const CLUSTER_FORMAT = 1;

/** How a cluster's index was made, and so how to write to it and search it. Its mapping carries this. */
export interface Layout {
  format: number;
  /** The alias that it is, or will be, known by. */
  name: string;
  /** Of the tower that made the vectors. */
  fingerprint?: string;
  dimension: number;
  settings: Settings;
  /** The fields' average lengths, by name, and the learned clicks'. They are fixed when the index is made. */
  lengths: [field: string, average: number][];
  clicksLength?: number;
  /** The key of its snapshot of word statistics. */
  statistics?: string;
}

export function layoutOf(
  name: string,
  manifest: Pick<Manifest<Settings>, 'settings' | 'dimension' | 'clicks'>,
  averageLength: (field: number) => number,
): Layout {
  const { previous: _, ...settings } = manifest.settings;
  return {
    format: CLUSTER_FORMAT,
    name,
    fingerprint: settings.learned?.documentTower ?? settings.encoding?.fingerprint,
    dimension: manifest.dimension,
    settings,
    lengths: settings.searched.map((field, number) => [field, averageLength(number)]),
    clicksLength: manifest.clicks?.averageLength,
  };
}

/** A hash of all that goes into every record. While it stays the same, only changed documents need sending. */
export function recipeOf({ format, fingerprint, statistics, settings }: Layout): string {
  const { id, fields, passages, language, precision, gate, encoding, searched, learned } = settings;
  // A field that is met later has a weight of 1, and changes no other document's record.
  const weights = fieldWeights(settings).flatMap((weight, field) => (weight === 1 ? [] : [searched[field], weight]));
  const recipe = [
    [format, id, fields, language, weights, learned?.clicks ?? 0],
    encoding && [fingerprint, statistics, passages, precision, gate, searched.slice(0, encoding.fields.length)],
  ];
  return hash('sha256', JSON.stringify(recipe)).slice(0, 12);
}
