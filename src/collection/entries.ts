import { type DocumentRow, hashOf } from '../../index/documents.js';
import { overdue, pause } from '../../index/pace.js';
import type { Entry } from '../../index/transaction.js';
import { pack } from '../../index/vectors/blocks.js';
import type { BulkEncoder, Tower } from '../runtime/tower.js';
import type { Features } from '../text/features.js';
import type { FieldText } from '../text/fields.js';
import type { Statistics } from '../text/weights.js';
import { type Clicks, clickTokens } from './clicks.js';
import { passagesOf } from './passages.js';
import type { Schema } from './schema.js';

/** Bytes of JSON in a batch. With a model that is a few seconds' work, which is all that a crash can cost. */
const ENCODED_BATCH = 500_000;
const KEYWORD_BATCH = 4_000_000;
/** A document's own cost, in bytes, so that a batch of tiny ones is no more work than any other. */
const DOCUMENT_COST = 50;

export interface AnalyzedEntry extends Entry {
  fields: FieldText[];
  /** A hash of all that its vectors are made from. */
  source(): Buffer;
}

export interface EntryOptions<Row> {
  /** What encodes a document. It is called only if one needs encoding; without it, entries have only known vectors. */
  encoder?: () => Promise<{ tower: Tower; statistics: Statistics }>;
  /** Vectors that a document already has. */
  known?: (row: Row, entry: AnalyzedEntry) => Uint8Array | undefined | Promise<Uint8Array | undefined>;
  clicksOf(id: string): Clicks | undefined;
  signal?: AbortSignal;
}

function* batches<Row extends DocumentRow>(rows: Iterable<Row>, limit: number): Generator<Row[]> {
  let batch: Row[] = [];
  let size = 0;
  for (const row of rows) {
    batch.push(row);
    size += Buffer.byteLength(row.body) + DOCUMENT_COST;
    if (size < limit) continue;
    yield batch;
    batch = [];
    size = 0;
  }
  if (batch.length > 0) yield batch;
}

/** Analyses and encodes documents in batches. The workers have the next batch while the caller stores this one. */
export async function* makeEntries<Row extends DocumentRow>(
  rows: Iterable<Row>,
  schema: Schema,
  { encoder, known, clicksOf, signal }: EntryOptions<Row>,
): AsyncGenerator<AnalyzedEntry[]> {
  let model: { tower: Tower; statistics: Statistics } | undefined;
  let bulk: BulkEncoder | undefined;
  const stop = () => bulk?.close();

  async function encode(entries: AnalyzedEntry[], pending: Map<AnalyzedEntry, Features[]>): Promise<AnalyzedEntry[]> {
    const vectors = (await bulk?.encode([...pending.values()].flat())) ?? [];
    let next = 0;
    for (const [entry, { length }] of pending) {
      // The vector of no text at all is near to many short queries, so such a document gets zeros.
      if (entry.fields.length === 0) vectors[next].fill(0);
      entry.vectors = pack(vectors.slice(next, next + length));
      next += length;
    }
    return entries;
  }

  signal?.addEventListener('abort', stop);
  try {
    let previous: Promise<AnalyzedEntry[]> | undefined;
    for (const batch of batches(rows, encoder ? ENCODED_BATCH : KEYWORD_BATCH)) {
      const entries: AnalyzedEntry[] = [];
      const pending = new Map<AnalyzedEntry, Features[]>();
      for (const row of batch) {
        const { id, hash, body } = row;
        const document = JSON.parse(body);
        const fields = schema.analyze(document);
        const clicks = clicksOf(id);
        const entry: AnalyzedEntry = {
          id,
          hash,
          body,
          fields,
          identifiers: schema.identifiers(id, document),
          clicks: clicks && clickTokens(clicks, schema),
          source: () => hashOf(JSON.stringify([fields.map(({ field, text }) => [field, text]), clicks?.passage])),
        };
        if (known) entry.vectors = await known(row, entry);
        entries.push(entry);
        if (encoder && !entry.vectors) {
          model ??= await encoder();
          bulk ??= model.tower.bulk();
          const reader = { featurizer: model.tower.featurizer, statistics: model.statistics, schema };
          pending.set(entry, passagesOf(reader, fields, clicks?.passage));
        }
        if (overdue()) await pause(signal);
      }
      const current = encode(entries, pending);
      // It is awaited a turn later, or never if the caller stops first.
      current.catch(() => {});
      if (previous) yield await previous;
      previous = current;
    }
    if (previous) yield await previous;
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    signal?.removeEventListener('abort', stop);
    await stop();
  }
}
