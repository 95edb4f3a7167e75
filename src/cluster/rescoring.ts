import type { Dsl } from './filter.js';

/*
 * BM25 finds the candidates, and the server multiplies each one's score by
 * exp(SHARPNESS (1 + cosine)) for its best passage. A product needs no scale for BM25, whose range differs by query and
 * engine, and a factor above 1 keeps the window above the rest.
 */

export const SHARPNESS = 2;
/** Candidates on each shard. */
export const WINDOW = 100;

/** `vector` may be a template's placeholder. Elasticsearch's scripts name a field where OpenSearch's take its values. */
export function rescoreBy(vector: unknown, engine: 'opensearch' | 'elasticsearch'): Dsl {
  const field = engine === 'opensearch' ? "doc['passages.vector']" : "'passages.vector'";
  const source = `Math.exp(params.sharpness * (1 + cosineSimilarity(params.vector, ${field})))`;
  const scored = {
    script_score: { query: { match_all: {} }, script: { source, params: { sharpness: SHARPNESS, vector } } },
  };
  return {
    window_size: WINDOW,
    query: {
      score_mode: 'multiply',
      rescore_query: { nested: { path: 'passages', score_mode: 'max', query: scored } },
    },
  };
}
