import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { FORMAT } from '../../index/store.js';
import type { IndexView } from '../../index/view.js';
import { fieldWeights, type IndexOptions, type Settings } from './settings.js';

export interface Info extends Required<Omit<IndexOptions, 'fields' | 'passages'>> {
  documents: number;
  /** The live documents' passages, each of which has a vector. */
  passages: number;
  /** The `passages` setting. */
  passageLimit: number | 'all';
  /** Deleted and replaced documents whose space has not been reclaimed yet. */
  deleted: number;
  /** Stored vectors, those of such documents included. */
  vectors: number;
  segments: number;
  /** On disk. */
  bytes: number;
  format: number;
  /** The id's field, if it is not `id` or `_id`. */
  id?: string;
  /** The searched fields that have any text, with their weights. */
  fields: { name: string; weight: number }[];
  revision?: string;
  fingerprint?: string;
  /** The statistics that the vectors were made against. `drift` is how far the collection's size has moved since. */
  snapshot?: { documents: number; drift: number };
}

export function describe({ manifest, store }: IndexView<Settings>): Info {
  const { settings, documents, lengths } = manifest;
  const { model, language, precision, gate, encoding } = settings;
  const weights = fieldWeights(settings);
  const sizes = readdirSync(store.folder).map(
    (file) => statSync(join(store.folder, file), { throwIfNoEntry: false })?.size ?? 0,
  );
  return {
    documents,
    passages: manifest.passages,
    deleted: manifest.nextDoc - documents,
    vectors: manifest.nextLabel,
    segments: manifest.segments.length,
    bytes: sizes.reduce((sum, size) => sum + size, 0),
    format: FORMAT,
    id: settings.id,
    fields: settings.searched
      .map((name, field) => ({ name, weight: weights[field] }))
      .filter((_, field) => lengths[field]?.documents),
    language,
    model,
    passageLimit: settings.passages,
    precision,
    gate,
    ...(encoding && {
      revision: encoding.revision,
      fingerprint: encoding.fingerprint,
      snapshot: { documents: encoding.documents, drift: (documents - encoding.documents) / (encoding.documents || 1) },
    }),
  };
}
