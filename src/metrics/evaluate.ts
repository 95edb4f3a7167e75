import { z } from 'zod';
import { parseOptions } from '../options.js';
import { parseMetric } from './measures.js';

/** For each query id, the grade of each judged document id. */
export type Qrels = Map<string, Map<string, number>>;

/** For each query id, the score of each retrieved document id. */
export type Run = Map<string, Map<string, number>>;

export interface EvaluateOptions {
  /** `ndcg`, `ncg`, `mrr`, `map`, `recall` or `precision`, each with an optional `@depth`. */
  metrics?: string[];
  /** The least grade that is relevant, for all but nDCG and NCG. TREC DL passages use 2. Default: 1. */
  level?: number;
  /**
   * Average over only the judged queries that the run has, as trec_eval does without `-c`. By default the others score
   * 0.
   */
  skipMissing?: boolean;
  /** Drop a result whose id is the query's own, as BEIR does. Default: false, since such results are often valid. */
  ignoreIdenticalIds?: boolean;
}

export interface Evaluation {
  /** Each metric's mean. */
  metrics: Record<string, number>;
  /** How many queries are judged, how many are in the run, and how many are both. */
  queries: { judged: number; run: number; overlapping: number };
  perQuery: { query: string; metrics: Record<string, number> }[];
}

export const DEFAULT_METRICS = ['ndcg@10', 'mrr@10', 'recall@100'];

const evaluateOptions = z.strictObject({
  metrics: z.array(z.string()).min(1).default(DEFAULT_METRICS),
  level: z.number().default(1),
  skipMissing: z.boolean().default(false),
  ignoreIdenticalIds: z.boolean().default(false),
});

/** trec_eval takes a negative grade for a document that was pooled but never judged. */
export const isRelevant = (grade = -1, level = 1) => grade >= level && grade >= 0;

/** trec_eval's order: by score, and then by the bytes of the id, both descending. */
export function inTrecOrder(results: Map<string, number>): string[] {
  // As Latin-1, UTF-8's bytes compare as a string does.
  const bytesOf = (id: string) => (/^[ -~]*$/.test(id) ? id : Buffer.from(id).toString('latin1'));
  return [...results].sort(([a, x], [b, y]) => y - x || (bytesOf(a) < bytesOf(b) ? 1 : -1)).map(([id]) => id);
}

/** Scores a run by trec_eval's conventions. */
export function evaluate(qrels: Qrels, run: Run, options: EvaluateOptions = {}): Evaluation {
  const { level, skipMissing, ignoreIdenticalIds, ...chosen } = parseOptions('evaluate', evaluateOptions, options);
  const metrics = chosen.metrics.map(parseMetric);
  const overlapping = [...qrels].filter(([query]) => run.has(query));

  const perQuery = (skipMissing ? overlapping : [...qrels]).map(([query, judgments]) => {
    const results = inTrecOrder(run.get(query) ?? new Map()).filter((id) => !(ignoreIdenticalIds && id === query));
    const judged = [...judgments.values()];
    const grades = results.map((id) => Math.max(judgments.get(id) ?? 0, 0));
    const hits = results.map((id) => isRelevant(judgments.get(id), level));
    const ideal = judged.filter((grade) => grade > 0).sort((a, b) => b - a);
    const relevant = judged.filter((grade) => isRelevant(grade, level)).length;
    const values = metrics.map(({ name, depth, measure }): [string, number] => [
      name,
      measure({
        grades: grades.slice(0, depth),
        hits: hits.slice(0, depth),
        ideal: ideal.slice(0, depth),
        relevant,
        depth: depth ?? results.length,
      }),
    ]);
    return { query, metrics: Object.fromEntries(values) };
  });

  const mean = (name: string) => perQuery.reduce((sum, query) => sum + query.metrics[name], 0) / (perQuery.length || 1);
  return {
    metrics: Object.fromEntries(metrics.map(({ name }) => [name, mean(name)])),
    queries: { judged: qrels.size, run: run.size, overlapping: overlapping.length },
    perQuery,
  };
}
