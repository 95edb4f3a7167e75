import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { Connection } from '../../index/connection.js';
import { snapshotFrequencies } from '../../index/snapshot.js';
import { QUERY_FOLDER } from '../model/checkpoint.js';
import { readModelFile, STATISTICS_FILE } from '../model/files.js';
import { type Model, saveModel } from '../model/save.js';
import { LANGUAGES } from '../text/languages.js';
import type { Statistics } from '../text/weights.js';
import { Schema } from './schema.js';
import { DEFAULT_SETTINGS, type Encoding, type Settings } from './settings.js';
import { takeSnapshot } from './statistics.js';

const lexicon = z.object({
  language: z.enum(LANGUAGES),
  /** The id's field, which is not text. */
  id: z.string().optional(),
  /** The fields to search, if not all that are prose. */
  chosen: z.array(z.tuple([z.string(), z.number()])).optional(),
  documents: z.number(),
  fields: z.array(z.object({ weight: z.number(), averageLength: z.number() })),
  /** Each term that is in more than one document, and in how many. */
  frequencies: z.array(z.tuple([z.string(), z.number()])),
});

/** What a model needs, away from any collection, to weigh words as it did in training. */
export type Lexicon = z.output<typeof lexicon>;

/** A model that comes with no statistics takes every word for equally rare. */
export async function readLexicon(folder: string): Promise<Lexicon> {
  if (!existsSync(join(folder, STATISTICS_FILE)))
    return { language: 'english', documents: 1, fields: [], frequencies: [] };
  return readModelFile(folder, STATISTICS_FILE, (bytes) => lexicon.parse(JSON.parse(bytes.toString())));
}

/** Of the snapshot that a connection holds for these settings. */
export function lexiconIn(connection: Connection, { language, id, fields: chosen, encoding }: Settings): Lexicon {
  const { documents, fields } = encoding as Encoding;
  const frequencies = [...snapshotFrequencies(connection)].map(({ key, documents }): [string, number] => [
    key,
    documents,
  ]);
  return { language, id, chosen, documents, fields, frequencies };
}

/** Of some documents, as JSON. */
export async function takeLexicon(bodies: string[], schema: Schema, signal?: AbortSignal): Promise<Lexicon> {
  using snapshot = await takeSnapshot(
    bodies.map((body) => ({ body })),
    schema,
    { fingerprint: '' },
    signal,
  );
  return lexiconIn(snapshot.connection, schema.settings);
}

export function statisticsIn({ documents, fields, frequencies }: Lexicon): Statistics {
  const byTerm = new Map(frequencies);
  return { documents, fields, documentFrequency: (term) => byTerm.get(term) ?? 1 };
}

/** How a model reads documents. Its own `fields` take their numbers first. */
export function schemaOf(
  { language, id, chosen }: Lexicon,
  fields: string[],
  passages = DEFAULT_SETTINGS.passages,
): Schema {
  const schema = new Schema({ ...DEFAULT_SETTINGS, language, id, fields: chosen, passages });
  schema.register(fields, 'the model');
  return schema;
}

/** Writes a model of one tower or two, which `--model` and `Encoder.open` load. */
export async function saveTowers(
  out: string,
  towers: { queries: Model; documents: Model },
  words: Lexicon,
): Promise<void> {
  await saveModel(out, towers.documents);
  const own = join(out, QUERY_FOLDER);
  // An attempt that was cut short may have left a query tower here.
  await (towers.queries === towers.documents
    ? rm(own, { recursive: true, force: true })
    : saveModel(own, towers.queries));
  await writeFile(join(out, STATISTICS_FILE), JSON.stringify(words), { flush: true });
}
