import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { compare, evaluate } from '../dist/src/index.js';
import { pairedTest } from '../dist/src/metrics/significance.js';

const nested = (queries) =>
  new Map(Object.entries(queries).map(([query, values]) => [query, new Map(Object.entries(values))]));
const score = (qrels, run, metric, options = {}) =>
  evaluate(nested(qrels), nested(run), { metrics: [metric], ...options }).metrics[metric];

it('breaks ties by id, descending, as trec_eval does', () => {
  expect(score({ q: { d3: 1 } }, { q: { d1: 1, d2: 1, d3: 1 } }, 'mrr')).toBe(1);
});

it('takes the grade as the gain', () => {
  expect(score({ q: { a: 3, b: 1 } }, { q: { b: 2, a: 1 } }, 'ndcg@10')).toBeCloseTo(0.797, 3);
});

it.each([
  ['ncg@2', 1, 1 / 5],
  ['ncg', 1, 4 / 6],
  ['mrr@1', 1, 0],
  ['mrr', 2, 1 / 3],
  ['map', 1, (1 / 2 + 2 / 3) / 3],
  ['map@2', 1, 1 / 2 / 3],
  ['recall@3', 2, 1 / 2],
  ['precision@10', 1, 2 / 10],
  ['ndcg@3', 3, (1 / Math.log2(3) + 3 / 2) / (3 + 2 / Math.log2(3) + 1 / 2)],
])('gives %s at level %s as worked by formula', (metric, level, expected) => {
  const qrels = { q: { best: 3, missed: 2, fair: 1, junk: 0, pooled: -1 } };
  expect(score(qrels, { q: { pooled: 4, fair: 3, best: 2, unjudged: 1 } }, metric, { level })).toBeCloseTo(
    expected,
    12,
  );
});

it('scores a judged query that the run lacks as 0, and counts the queries', () => {
  const [qrels, run] = [nested({ a: { x: 1 }, b: { x: 1 } }), nested({ a: { x: 1 }, c: { x: 1 }, d: {} })];
  expect(evaluate(qrels, run)).toMatchObject({
    metrics: { 'mrr@10': 0.5 },
    queries: { judged: 2, run: 3, overlapping: 1 },
  });
  expect(evaluate(qrels, run, { skipMissing: true }).metrics['mrr@10']).toBe(1);
});

it("drops a hit with the query's own id only on request", () => {
  const data = [{ 7: { 8: 1 } }, { 7: { 7: 2, 8: 1 } }, 'mrr'] as const;
  expect([score(...data), score(...data, { ignoreIdenticalIds: true })]).toEqual([0.5, 1]);
});

it('keeps every metric within 0 and 1, and gives the ideal ranking 1', async () => {
  const grades = fc.dictionary(fc.string(), fc.integer({ min: 1, max: 3 }), { minKeys: 1 });
  const property = fc.property(
    grades,
    fc.dictionary(fc.string(), fc.integer()),
    fc.constantFrom('ndcg', 'ncg@5', 'map', 'mrr', 'recall'),
    (judged, run, metric) => {
      const value = score({ q: judged }, { q: run }, metric);
      expect(value >= 0 && value <= 1).toBe(true);
      expect(score({ q: judged }, { q: judged }, metric)).toBeCloseTo(1, 12);
    },
  );
  await fc.assert(property, { seed: 6 });
});

// The expected values are those of scipy.stats.ttest_1samp(sin(i) + shift for i in range(n), 0).
it.each([
  [2, 0.1, 0.43263289634],
  [3, 0.1, 0.1444092972],
  [10, 0.3, 0.05010288732],
  [51, 0.2, 0.05143243115],
  [7000, 0.02, 0.01809598192],
])("gives SciPy's p for %s queries", (length, shift, p) => {
  expect(pairedTest(Array.from({ length }, (_, i) => Math.sin(i) + shift)).p).toBeCloseTo(p, 9);
});

it('finds no difference between a run and itself', () => {
  const evaluation = evaluate(nested({ a: { x: 1 }, b: { y: 1 } }), nested({ a: { x: 1 } }));
  expect(compare(evaluation, evaluation)['ndcg@10']).toEqual({ difference: 0, wins: 0, losses: 0, p: 1 });
});

it('names a metric that it lacks', () => expect(() => score({}, {}, 'ndcg@0')).toThrow(/no metric "ndcg@0"/));
