import type { Features } from '../text/features.js';
import { type MeasuredSet, measured } from './measured.js';

/** By their numbers. Equal texts have one number. */
export type NumberedTriple = [query: number, positive: number, negative: number];

/** Each query's positives, with a gain of 1. */
export function positivesOf(triples: NumberedTriple[]): Map<number, Map<number, number>> {
  const gains = new Map<number, Map<number, number>>();
  for (const [query, positive] of triples) gains.getOrInsert(query, new Map()).set(positive, 1);
  return gains;
}

/** Examples that each bring their own hard negative. No positive of any of a query's triples is a negative for it. */
export function tripleSet(
  triples: NumberedTriple[],
  features: { query(n: number): Features; passage(n: number): Features },
  gains = positivesOf(triples),
): Promise<MeasuredSet> {
  const candidates = (n: number) => [{ group: n, key: n, content: () => features.passage(n) }];
  const draw = (example: number) => {
    const [query, positive, negative] = triples[example];
    return {
      query: features.query(query),
      gains: gains.get(query) as Map<number, number>,
      positives: candidates(positive),
      negatives: candidates(negative),
    };
  };
  return measured({ size: triples.length, draw }, 2);
}
