import { BisonError, quote } from '../../index/errors.js';
import { ratio, sum } from './arithmetic.js';

/** One query's results, as a measure sees them. */
export interface Judged {
  /** The grade of each result down to the depth, in order. Unjudged results have 0. */
  grades: number[];
  /** Whether each of them counts as relevant. */
  hits: boolean[];
  /** The positive grades among all the judgments, highest first, down to the depth. */
  ideal: number[];
  /** How many judged documents count as relevant. */
  relevant: number;
  /** The depth, or the number of results if the measure has none. */
  depth: number;
}

const found = ({ hits }: Judged) => hits.filter(Boolean).length;

/** Discounted cumulative gain, with the grade itself as the gain (Järvelin and Kekäläinen, 2002), as in trec_eval. */
const dcg = (grades: number[]) => sum(grades.map((grade, i) => grade / Math.log2(i + 2)));

const ndcg = ({ grades, ideal }: Pick<Judged, 'grades' | 'ideal'>) => ratio(dcg(grades), dcg(ideal));

/** The nDCG of a ranking that is `depth` deep, given the positive gains of some documents. */
export function ndcgOf<Doc>(ranking: Doc[], gains: Map<Doc, number>, depth: number): number {
  const ideal = [...gains.values()].sort((a, b) => b - a).slice(0, depth);
  return ndcg({ grades: ranking.map((doc) => gains.get(doc) ?? 0), ideal });
}

function averagePrecision({ hits, relevant }: Judged): number {
  let seen = 0;
  return ratio(sum(hits.map((hit, i) => (hit ? ++seen / (i + 1) : 0))), relevant);
}

const MEASURES = new Map<string, (query: Judged) => number>([
  ['ndcg', ndcg],
  ['ncg', ({ grades, ideal }) => ratio(sum(grades), sum(ideal))],
  ['mrr', ({ hits }) => ratio(1, hits.indexOf(true) + 1)],
  ['map', averagePrecision],
  ['recall', (query) => ratio(found(query), query.relevant)],
  ['precision', (query) => ratio(found(query), query.depth)],
]);

export interface Metric {
  name: string;
  /** Undefined for the whole ranking. */
  depth?: number;
  measure(query: Judged): number;
}

/** Reads a name such as `ndcg@10` or `map`. */
export function parseMetric(text: string): Metric {
  const name = text.trim().toLowerCase();
  const [, kind, depth] = /^([a-z]+)(?:@([1-9]\d*))?$/.exec(name) ?? [];
  const measure = MEASURES.get(kind === 'p' ? 'precision' : kind);
  if (!measure) {
    throw new BisonError(
      'BAD_OPTION',
      `metrics: there is no metric ${quote(text)}. Use ${[...MEASURES.keys()].join(', ')}, with an optional depth, as in ndcg@10.`,
    );
  }
  return { name, depth: depth === undefined ? undefined : Number(depth), measure };
}
