import { mean } from '../../metrics/arithmetic.js';
import { ndcgOf } from '../../metrics/measures.js';
import type { PretrainResult } from '../pretrain.js';
import type { Corpus } from './corpus.js';
import type { Judged } from './log.js';
import { JUDGED_DEPTH, type Ranker, rankings } from './ranker.js';

/** The share of the top 10 that must stay, where there are no judgments. */
const LEAST_OVERLAP = 0.85;
/** The share of its nDCG that a collection must keep when it trades depth for speed. */
const KEPT_BY_DISTILLING = 0.98;

/** Each query's top 10, in both modes that use the tower. */
export async function tops(corpus: Corpus, ranker: Ranker, queries: Judged[], signal?: AbortSignal) {
  return {
    hybrid: await rankings(corpus, ranker, { queries }, signal),
    semantic: await rankings(corpus, ranker, { queries, mode: 'semantic' }, signal),
  };
}

type Tops = Awaited<ReturnType<typeof tops>>;

/** Whether a tower that has learned from no label may replace the one in force. */
export function verdict(
  before: Tops,
  after: Tops,
  judges: Judged[],
  distilled: boolean,
): Pick<PretrainResult, 'outcome' | 'overlap' | 'ndcg'> {
  const byMode = <T>(measure: (mode: keyof Tops) => T) => ({
    hybrid: measure('hybrid'),
    semantic: measure('semantic'),
  });
  const queries = judges.length;
  const shared = (old: number[], top: number[]) =>
    old.length > 0 ? top.filter((doc) => old.includes(doc)).length / old.length : 1;
  const overlap = { queries, ...byMode((mode) => mean(after[mode].map((top, i) => shared(before[mode][i], top)))) };
  if (judges[0].gains.size === 0) {
    // A shallow tower is chosen for the default search's speed, and is held only to that.
    return {
      outcome: overlap[distilled ? 'hybrid' : 'semantic'] >= LEAST_OVERLAP ? 'adopted' : 'too different',
      overlap,
    };
  }
  const ndcgIn = (found: number[][]) => mean(found.map((top, i) => ndcgOf(top, judges[i].gains, JUDGED_DEPTH)));
  const ndcg = byMode((mode) => ({ queries, before: ndcgIn(before[mode]), after: ndcgIn(after[mode]) }));
  const kept = distilled
    ? ndcg.hybrid.after >= KEPT_BY_DISTILLING * ndcg.hybrid.before
    : Object.values(ndcg).every(({ before, after }) => after >= before);
  return { outcome: kept ? 'adopted' : 'worse', overlap, ndcg };
}
