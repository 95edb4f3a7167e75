import { crc32 } from 'node:zlib';
import type { Segment } from '../manifest.js';
import { overdue, pause } from '../pace.js';
import type { Store } from '../store.js';
import type { EncodedList } from './codec.js';
import type { InvertedBatch } from './invert.js';

/** Segments of one size class merge when there are this many, so each posting is rewritten a few times in all. */
const MERGE_FACTOR = 8;
/** Larger segments are left alone, which bounds a merge's transaction and the size of one list. */
const LARGEST_MERGED = 128 << 20;
const TERMS_PER_STEP = 128;

interface Row {
  segment: number;
  term: string;
  frequencies: Buffer;
  positions: Buffer;
  frequenciesSum: number;
  positionsSum: number;
}

function insert(store: Store, segment: Segment, term: string, frequencies: Uint8Array, positions: Uint8Array): void {
  store
    .sql('INSERT INTO postings VALUES (?, ?, ?, ?, ?, ?)')
    .run(segment.id, term, crc32(frequencies), crc32(positions), frequencies, positions);
  segment.bytes += term.length + frequencies.length + positions.length;
}

const following = (segments: Segment[], first = 1): Segment => ({
  id: (segments.at(-1)?.id ?? first - 1) + 1,
  bytes: 0,
});
const idsOf = (segments: Segment[]) => JSON.stringify(segments.map(({ id }) => id));

/** Writes a batch's postings as a segment, and adds it to `segments`, whose ids start at `first`. */
export async function appendSegment(
  store: Store,
  segments: Segment[],
  { lists }: InvertedBatch,
  first?: number,
): Promise<void> {
  const segment = following(segments, first);
  for (const { term, frequencies, positions } of lists) {
    insert(store, segment, term, frequencies, positions);
    if (overdue()) await pause();
  }
  segments.push(segment);
}

/** One part of a term's postings, from every segment. */
export function readPostings(store: Store, segments: Segment[], term: string, part: keyof EncodedList): Buffer {
  const rows = store
    .sql(`SELECT ${part}, ${part}Sum FROM postings
          WHERE segment IN (SELECT value FROM json_each(?)) AND term = ? ORDER BY segment`)
    .all(idsOf(segments), term) as Row[];
  return Buffer.concat(rows.map((row) => verified(store, row, part)));
}

function verified(store: Store, row: Row, part: keyof EncodedList): Buffer {
  return store.verified(row[part], row[`${part}Sum`], 'a list of postings');
}

/** Every list of every segment. */
export function* allLists(store: Store, segments: Segment[]): Generator<EncodedList & { term: string }> {
  const ids = new Set(segments.map(({ id }) => id));
  for (const row of store.paged<Row & { key: number }>(
    'SELECT rowid AS key, * FROM postings WHERE rowid > ? ORDER BY rowid',
  )) {
    if (ids.has(row.segment)) {
      yield {
        term: row.term,
        frequencies: verified(store, row, 'frequencies'),
        positions: verified(store, row, 'positions'),
      };
    }
  }
}

/** How many of the newest segments should be merged into one, or 0. */
export function dueForMerge(segments: Segment[]): number {
  const classes = segments.map(({ bytes }) => Math.floor(Math.log(1 + bytes / 1024) / Math.log(MERGE_FACTOR)));
  for (const sizeClass of [...new Set(classes)].sort((a, b) => a - b)) {
    const tail = classes.slice(
      classes.findLastIndex((other, i) => other > sizeClass || segments[i].bytes > LARGEST_MERGED) + 1,
    );
    if (tail.filter((other) => other === sizeClass).length >= MERGE_FACTOR) return tail.length;
  }
  return 0;
}

/** Replaces the newest `count` segments by one, a range of terms at a time. */
export async function mergeSegments(
  store: Store,
  segments: Segment[],
  count: number,
  signal?: AbortSignal,
): Promise<void> {
  const merged = following(segments);
  const sources = idsOf(segments.splice(-count));
  const range = 'segment IN (SELECT value FROM json_each(@sources)) AND term <= @last';
  // In SQLite any blob sorts after all text.
  const nextLast = store.sql(`
    SELECT coalesce(min((SELECT term FROM postings WHERE segment = value ORDER BY term LIMIT 1 OFFSET ${TERMS_PER_STEP})), x'')
    FROM json_each(?)`);
  for (let last: unknown = ''; typeof last === 'string';) {
    last = nextLast.pluck().get(sources);
    const rows = store
      .sql(`SELECT * FROM postings WHERE ${range} ORDER BY term, segment`)
      .all({ sources, last }) as Row[];
    store.sql(`DELETE FROM postings WHERE ${range}`).run({ sources, last });
    for (let from = 0, to = 0; from < rows.length; from = to) {
      while (to < rows.length && rows[to].term === rows[from].term) to++;
      const join = (part: keyof EncodedList) =>
        Buffer.concat(rows.slice(from, to).map((row) => verified(store, row, part)));
      insert(store, merged, rows[from].term, join('frequencies'), join('positions'));
    }
    if (overdue()) await pause(signal);
  }
  segments.push(merged);
}
