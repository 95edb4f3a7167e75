import { hashOf } from '../../index/documents.js';
import { measure } from '../../index/filters/values.js';
import { type Leaf, visitPaths } from '../../index/paths.js';
import { adjustedFrequency } from '../../index/postings/bm25.js';
import { lengthOf, type Token } from '../../index/postings/tokens.js';
import { passagesIn } from '../../index/vectors/blocks.js';
import type { Clicks } from '../collection/clicks.js';
import type { AnalyzedEntry } from '../collection/entries.js';
import type { Document, Schema } from '../collection/schema.js';
import { fieldWeights } from '../collection/settings.js';
import { LIMITS } from '../limits.js';
import { ITEM_SEPARATOR } from '../text/fields.js';
import { fieldName, keyOf } from './fields.js';
import type { Layout } from './layout.js';

/** Lucene's frequencies are whole numbers, so ours count in hundredths. */
export const FREQUENCY_SCALE = 100;
const MOST_FREQUENT = 10_000;

/** What every engine gets of a document, beside the fields of its paths. */
export interface ClusterRecord extends Record<string, unknown> {
  id: string;
  document: Document;
  /** Queries that it was clicked for. They are searched, and never stored. */
  learned?: string[];
  /** Bytes, which need no scale under a cosine. */
  passages?: { vector: number[] }[];
}

/** What tells a record that is up to date from one that is not. */
export interface Stamp {
  hash?: string;
  /** A hash of its learned clicks, in a record that an export wrote. */
  exported?: string;
}

export const exportedStamp = (clicks: Clicks | undefined) => hashOf(JSON.stringify(clicks ?? null)).toString('base64');

function filterFields(document: Document): Record<string, unknown[]> {
  const fields = new Map<string, Set<unknown>>();
  const put = (name: string, value: unknown) => fields.set(name, (fields.get(name) ?? new Set()).add(value));
  const visit = (path: string, leaf?: Leaf) => {
    if (leaf === undefined) return;
    put(fieldName('value', path), keyOf(leaf));
    if (typeof leaf !== 'string') put('typed', keyOf(path));
    for (const scale of ['number', 'date'] as const) {
      const place = Math.max(-Number.MAX_VALUE, Math.min(measure(leaf, scale), Number.MAX_VALUE));
      if (!Number.isNaN(place)) put(fieldName(scale, path), place);
    }
  };
  visitPaths(document, visit, LIMITS.documentDepth);
  return Object.fromEntries([...fields].map(([name, values]) => [name, [...values]]));
}

export function recordOf(entry: AnalyzedEntry, { settings }: Schema, layout: Layout, clicks?: Clicks): ClusterRecord {
  const document = JSON.parse(entry.body);
  const texts = entry.fields.map(({ field, text }) => [
    fieldName('text', settings.searched[field]),
    text.split(ITEM_SEPARATOR),
  ]);
  return {
    id: entry.id,
    document,
    ...Object.fromEntries(texts),
    ...filterFields(document),
    learned: settings.learned?.clicks ? clicks?.queries.map(([text]) => text) : undefined,
    // A document without text has a vector of zeros, which has no cosine.
    passages:
      entry.vectors &&
      passagesIn(entry.vectors, layout.dimension)
        .filter((vector) => vector.some(Boolean))
        .map((vector) => ({ vector: [...vector] })),
  };
}

/**
 * Each term with its BM25F frequency: weighted, scaled by length and summed over the fields. No engine can do that sum,
 * but BM25 without length normalisation does the rest, with the cluster's live document frequencies.
 */
function termsOf({ fields, clicks }: AnalyzedEntry, { settings }: Schema, layout: Layout): string[] {
  const frequencies = new Map<string, number>();
  const count = (tokens: Token[], weight: number, averageLength?: number) => {
    if (weight === 0) return;
    const length = lengthOf(tokens);
    const each = adjustedFrequency(1, length, weight, averageLength || length);
    for (const { word } of tokens) frequencies.set(word.term, (frequencies.get(word.term) ?? 0) + each);
  };
  const [weights, lengths] = [fieldWeights(settings), new Map(layout.lengths)];
  for (const { field, tokens } of fields) count(tokens, weights[field], lengths.get(settings.searched[field]));
  if (clicks) count(clicks, settings.learned?.clicks ?? 0, layout.clicksLength);
  return [...frequencies].map(
    ([term, frequency]) => `${term}|${Math.max(1, Math.round(FREQUENCY_SCALE * Math.min(frequency, MOST_FREQUENT)))}`,
  );
}

/** A record with all that `ClusterCollection` ranks by. */
export function fullRecordOf(
  entry: AnalyzedEntry,
  schema: Schema,
  layout: Layout,
  exported?: { clicks: Clicks | undefined },
): ClusterRecord & Stamp {
  return {
    ...recordOf(entry, schema, layout, exported?.clicks),
    hash: entry.hash.toString('base64'),
    exported: exported && exportedStamp(exported.clicks),
    identifiers: entry.identifiers.map(keyOf),
    terms: termsOf(entry, schema, layout),
    words: [...new Set(entry.fields.flatMap(({ tokens }) => tokens.map(({ word }) => word.text)))],
    packed: entry.vectors && Buffer.from(entry.vectors).toString('base64'),
  };
}
