import { lowerBound } from '../arrays.js';
import type { Scope } from '../ranking.js';
import { adjustedFrequency, idf, saturate } from './bm25.js';
import { PostingsCursor } from './codec.js';

export interface FieldStatistics {
  weight: number;
  averageLength: number;
}

/** A term's BM25F score in each live document that holds it. */
export interface Impacts {
  docs: Int32Array;
  /** Saturated frequencies, to be multiplied by `idf`. */
  scores: Float32Array;
  idf: number;
  /** The largest of `scores`. It is taken under the weights in force, so it is an exact bound for any weights. */
  bound: number;
}

type Frequencies = Pick<Impacts, 'docs' | 'scores'>;

/** A term's adjusted frequency in each live document, from a list of raw postings. */
export function frequenciesIn(postings: Uint8Array, fields: FieldStatistics[], live: Scope): Frequencies {
  // An entry takes at least three bytes.
  const capacity = Math.min(live.size, Math.floor(postings.length / 3));
  const docs = new Int32Array(capacity);
  const scores = new Float32Array(capacity);
  const { mask } = live;
  let count = 0;
  for (const cursor = new PostingsCursor(postings); cursor.next();) {
    const { weight, averageLength } = fields[cursor.field];
    if (mask[cursor.doc] === 0 || weight === 0) continue;
    if (count === 0 || docs[count - 1] !== cursor.doc) docs[count++] = cursor.doc;
    scores[count - 1] += adjustedFrequency(cursor.count, cursor.length, weight, averageLength);
  }
  return { docs: docs.subarray(0, count), scores: scores.subarray(0, count) };
}

export function addFrequencies(a: Frequencies, b: Frequencies): Frequencies {
  const docs = new Int32Array(a.docs.length + b.docs.length);
  const scores = new Float32Array(docs.length);
  let count = 0;
  for (let i = 0, j = 0; i < a.docs.length || j < b.docs.length; count++) {
    const doc = j === b.docs.length || (i < a.docs.length && a.docs[i] < b.docs[j]) ? a.docs[i] : b.docs[j];
    docs[count] = doc;
    if (i < a.docs.length && a.docs[i] === doc) scores[count] += a.scores[i++];
    if (j < b.docs.length && b.docs[j] === doc) scores[count] += b.scores[j++];
  }
  return { docs: docs.subarray(0, count), scores: scores.subarray(0, count) };
}

/** Saturates frequencies, in place, and weighs them with the live statistics. */
export function computeImpacts({ docs, scores }: Frequencies, live: Scope): Impacts {
  for (let i = 0; i < scores.length; i++) scores[i] = saturate(scores[i]);
  return withBound(docs, scores, live);
}

/** The saturated frequency in one document, or 0. */
export function impactOn({ docs, scores }: Impacts, doc: number): number {
  const at = lowerBound(docs, doc);
  return at < docs.length && docs[at] === doc ? scores[at] : 0;
}

/** A completion counts for less than the word as typed, so "butter" ranks Butter above Buttery. */
export const COMPLETION_DISCOUNT = 0.6;

/** A word and its completions as one term, so that a rare completion does not outrank a common one. */
export function unite(typed: Impacts, completions: Impacts[], live: Scope): Impacts {
  const best = new Float32Array(live.mask.length);
  for (const impacts of [typed, ...completions]) {
    const { docs, scores } = impacts;
    const factor = impacts === typed ? 1 : COMPLETION_DISCOUNT;
    for (let i = 0; i < docs.length; i++) best[docs[i]] = Math.max(best[docs[i]], factor * scores[i]);
  }
  const found: number[] = [];
  for (let doc = 0; doc < best.length; doc++) if (best[doc] > 0) found.push(doc);
  const docs = Int32Array.from(found);
  return withBound(
    docs,
    new Float32Array(docs.length).map((_, i) => best[docs[i]]),
    live,
  );
}

function withBound(docs: Int32Array, scores: Float32Array, live: Scope): Impacts {
  let bound = 0;
  for (let i = 0; i < scores.length; i++) bound = Math.max(bound, scores[i]);
  return { docs, scores, idf: idf(docs.length, live.size), bound };
}
