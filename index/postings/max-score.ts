import { withRoom } from '../arrays.js';
import { best, kthLargest, type Scope, type Scored, type TieBreak } from '../ranking.js';
import { type Impacts, impactOn } from './impacts.js';

/** A query term: a document earns `weight` times its impact. */
export interface Clause {
  impacts: Impacts;
  weight: number;
}

/** Keeps rounding in the sums of bounds from pruning a document that ties for the last place. */
const SLACK = 1 + 1e-9;
/** Roughly what one binary search costs, in postings read in order. */
const SEEK_COST = 16;

// Searches are synchronous, so all share one set of accumulators. `totals` is all zeros between searches.
let totals = new Float64Array(0);
let candidates = new Int32Array(0);

export const boundOf = ({ impacts, weight }: Clause) => weight * impacts.bound;

/**
 * The exact top k for clauses in descending order of bound, a term at a time (MaxScore: Turtle and Flood, 1995).
 * Once the terms that remain cannot lift an unseen document into the top k, they only update the candidates.
 */
export function maxScore(clauses: Clause[], k: number, { mask }: Scope, tieBreak: TieBreak): Scored[] {
  totals = withRoom(totals, mask.length);
  candidates = withRoom(candidates, mask.length);
  const whole = clauses.reduce((sum, clause) => sum + boundOf(clause), 0);
  let remaining = whole;
  let count = 0;
  let closed = false;
  try {
    for (const clause of clauses) {
      const { length } = clause.impacts.docs;
      // Finding the threshold reads every candidate, which is worth it only before a longer list.
      if (remaining < whole - remaining && count < 2 * length) {
        const threshold = kthLargest(candidates, count, totals, k) / SLACK;
        closed ||= remaining < threshold;
        if (closed) count = dropBelow(threshold - remaining, count);
      }
      if (!closed) count = accumulate(clause, mask, count);
      else if (count * SEEK_COST < length) seek(clause, count);
      else update(clause);
      remaining -= boundOf(clause);
    }
    return best(candidates, count, totals, k, tieBreak);
  } finally {
    dropBelow(Number.POSITIVE_INFINITY, count);
  }
}

function accumulate({ impacts: { docs, scores }, weight }: Clause, mask: Uint8Array, seen: number): number {
  const sums = totals;
  let count = seen;
  for (let i = 0; i < docs.length; i++) {
    const doc = docs[i];
    if (mask[doc] === 0) continue;
    if (sums[doc] === 0) candidates[count++] = doc;
    sums[doc] += weight * scores[i];
  }
  return count;
}

function update({ impacts: { docs, scores }, weight }: Clause): void {
  const sums = totals;
  for (let i = 0; i < docs.length; i++) {
    if (sums[docs[i]] !== 0) sums[docs[i]] += weight * scores[i];
  }
}

function seek({ impacts, weight }: Clause, count: number): void {
  for (let i = 0; i < count; i++) totals[candidates[i]] += weight * impactOn(impacts, candidates[i]);
}

function dropBelow(floor: number, count: number): number {
  let kept = 0;
  for (let i = 0; i < count; i++) {
    const doc = candidates[i];
    if (totals[doc] >= floor) candidates[kept++] = doc;
    else totals[doc] = 0;
  }
  return kept;
}
