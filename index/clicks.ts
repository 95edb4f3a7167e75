import { crc32 } from 'node:zlib';
import type { ClickField } from './manifest.js';
import { invert } from './postings/invert.js';
import type { HiddenField } from './postings/keyword-index.js';
import { appendSegment, readPostings } from './postings/segments.js';
import { lengthOf, type Token } from './postings/tokens.js';
import type { Store } from './store.js';

/*
 * What each document has been clicked for is kept by its id, so it outlives an upsert and a rebuild. Each training
 * writes a new generation. What a row holds is the business of the layer above.
 */

/** Segments of clicks are numbered from here, far from those of documents. */
const FIRST_SEGMENT = 2 ** 48;

interface Row {
  id: string;
  json: string;
  checksum: number;
}

const parsed = <T>(store: Store, { json, checksum }: Row): T =>
  JSON.parse(store.verified(json, checksum, 'a row of clicks'));

export function readClicks<T>(store: Store, generation: number, id: string): T | undefined {
  const row = store.sql('SELECT * FROM clicks WHERE id = ? AND generation = ?').get(id, generation) as Row | undefined;
  return row && parsed(store, row);
}

/** A generation's rows, in order of document number. */
export function* allClicks<T>(store: Store, generation: number): Generator<{ doc: number; id: string; clicks: T }> {
  const rows = store.paged<Row & { key: number }>(`
    SELECT doc AS key, id, json, checksum FROM documents CROSS JOIN clicks USING (id)
    WHERE doc > ? AND generation = ${generation} ORDER BY doc`);
  for (const row of rows) yield { doc: row.key, id: row.id, clicks: parsed(store, row) };
}

/** Does nothing for a document that has been deleted. */
export function writeClicks(store: Store, generation: number, id: string, clicks: unknown): void {
  const json = JSON.stringify(clicks);
  store
    .sql('INSERT OR REPLACE INTO clicks SELECT id, ?, ?, ? FROM documents WHERE id = ?')
    .run(generation, crc32(json), json, id);
}

export function forgetClicks(store: Store, id: string): void {
  store.sql('DELETE FROM clicks WHERE id = ?').run(id);
}

/** Removes the postings of all clicks, and the rows of all but these generations. */
export function clearClicks(store: Store, kept: number[]): void {
  store.sql(`DELETE FROM postings WHERE segment >= ${FIRST_SEGMENT}`).run();
  store.sql('DELETE FROM clicks WHERE generation NOT IN (SELECT value FROM json_each(?))').run(JSON.stringify(kept));
}

/** The words that each document has been clicked for, from some document number on. Most may be missing. */
export type ClickWords = (Token[] | undefined)[];

const invertClicks = (words: ClickWords, firstDoc: number) =>
  invert(
    words.map((tokens) => (tokens ? [{ field: 0, tokens }] : [])),
    firstDoc,
  );

export async function indexClicks(store: Store, field: ClickField, words: ClickWords, firstDoc: number): Promise<void> {
  if (words.some(Boolean))
    await appendSegment(store, field.segments, await invertClicks(words, firstDoc), FIRST_SEGMENT);
}

export function averageLengthOf(words: ClickWords): number {
  const lengths = words.flatMap((tokens) => (tokens ? [lengthOf(tokens)] : []));
  return lengths.reduce((sum, length) => sum + length, 0) / (lengths.length || 1);
}

export function storedClickField(store: Store, { averageLength, segments }: ClickField, weight: number): HiddenField {
  return { weight, averageLength, postings: (term) => readPostings(store, segments, term, 'frequencies') };
}

/** The same field in memory, to try clicks out before any is stored. */
export async function trialClickField(words: ClickWords): Promise<Omit<HiddenField, 'weight'>> {
  const lists = new Map<string, Uint8Array>();
  for (const { term, frequencies } of (await invertClicks(words, 0)).lists)
    lists.set(term, new Uint8Array(frequencies));
  return { averageLength: averageLengthOf(words), postings: (term) => lists.get(term) ?? new Uint8Array() };
}
