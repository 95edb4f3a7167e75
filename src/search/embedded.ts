import { byBound, keywordScore } from '../../index/postings/keyword-index.js';
import { type Clause, maxScore } from '../../index/postings/max-score.js';
import type { Scope } from '../../index/ranking.js';
import { eligibleFrom, nearestAmong } from '../../index/vectors/neighbours.js';
import type { IndexView } from '../../index/view.js';
import type { Backend } from './backend.js';

/** The embedded index as a back end, for one query's clauses and eligible documents. */
export function embeddedBackend(
  view: Pick<IndexView<unknown>, 'tieBreak' | 'vectorIndex' | 'vectorTable'>,
  query: Clause[],
  scope: Scope,
  exact = false,
): Backend<number> {
  const clauses = byBound(query);
  const { tieBreak } = view;
  return {
    tieBreak,
    keywordCeiling: clauses.reduce((sum, { weight }) => sum + weight, 0),
    keywordTop: async (n) => maxScore(clauses, n, scope, tieBreak),
    async vectorTop(vector, n) {
      if (exact) return nearestAmong(view.vectorTable(), eligibleFrom(0, scope), vector, n, tieBreak);
      const index = await view.vectorIndex();
      index.replayInBackground();
      return index.top(vector, n, scope, tieBreak);
    },
    async score(docs, vector) {
      if (!vector) return docs.map((doc) => keywordScore(clauses, doc));
      const table = view.vectorTable();
      return docs.map((doc) => table.score(vector, doc));
    },
    async vectors(docs, query) {
      return docs.map((doc) => view.vectorTable().gist(query, doc));
    },
  };
}
