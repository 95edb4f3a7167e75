import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { formatOf } from '../../index/store.js';
import { hasGraph } from '../../index/vectors/vector-index.js';
import type { IndexView } from '../../index/view.js';
import { fieldWeights, type IndexOptions, type Learned, type Settings } from './settings.js';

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
  /** Whether semantic search scans every vector, as it does when there are few, or hnswlib-node is not installed. */
  exact: boolean;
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
  /** What training has changed, and how many trainings it took. The fields' weights above are the fitted ones. */
  learned?: Omit<Learned, 'weights'>;
}

export function describe({ manifest, store }: IndexView<Settings>): Info {
  const { settings, documents, lengths } = manifest;
  const { model, language, precision, gate, encoding } = settings;
  const weights = fieldWeights(settings);
  const { weights: _, ...learned } = settings.learned ?? { generation: 0 };
  const sizes = readdirSync(store.folder, { recursive: true, encoding: 'utf8' }).map(
    (file) => statSync(join(store.folder, file), { throwIfNoEntry: false })?.size ?? 0,
  );
  return {
    documents,
    passages: manifest.passages,
    deleted: manifest.nextDoc - documents,
    vectors: manifest.nextLabel,
    exact: !hasGraph(manifest.nextLabel),
    segments: manifest.segments.length,
    bytes: sizes.reduce((sum, size) => sum + size, 0),
    format: formatOf(store),
    id: settings.id,
    fields: settings.searched
      .map((name, field) => ({ name, weight: weights[field] }))
      .filter((_, field) => lengths[field]?.documents),
    language,
    model,
    passageLimit: settings.passages,
    precision,
    gate,
    ...(settings.learned && { learned }),
    ...(encoding && {
      revision: encoding.revision,
      fingerprint: encoding.fingerprint,
      snapshot: { documents: encoding.documents, drift: (documents - encoding.documents) / (encoding.documents || 1) },
    }),
  };
}
