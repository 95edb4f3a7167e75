import { z } from 'zod';
import { LIMITS } from '../limits.js';
import type { Hit, SearchRequest, SearchResult } from './options.js';

export const CROSS_ENCODER = 'cross-encoder/ms-marco-MiniLM-L6-v2';
/** In place of a model's name: the collection's own towers, and the vectors that it has stored. */
export const OWN_TOWERS = 'towers';

export interface RerankOptions {
  /** A cross-encoder or an embedding model, by name or folder, or `towers`. Default: ms-marco-MiniLM-L6-v2. */
  model?: string;
  /** How many of the best candidates to score. The rest keep their order below them. Default: 100, or 30 in a search. */
  depth?: number;
}

export const rerankOptions = (depth: number) =>
  z.strictObject({
    model: z.string().min(1).default(CROSS_ENCODER),
    depth: z.int().positive().max(LIMITS.results).default(depth),
  });

/** A result before any re-ranking. `named` says that its first hit is the document that the query names. */
export type Found = SearchResult & { named?: boolean };

export type HitScorer = (query: string, hits: Hit[], model: string) => Promise<number[]>;

/** Puts the first hits in the order of their new scores. The others follow a step apart, since runs are sorted by score. */
export function reordered(hits: Hit[], scores: number[]): Hit[] {
  const lowest = scores.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
  return hits
    .map((hit, i) => {
      const score = scores.at(i) ?? lowest - (i - scores.length + 1);
      const explanation = hit.explanation && { ...hit.explanation, rerank: { part: score - hit.score } };
      return { ...hit, score, ...(explanation && { explanation }) };
    })
    .sort((a, b) => b.score - a.score);
}

/** Runs a search, and re-ranks its head if the request asks for that. A document that the query names stays first. */
export async function searchReranked<Request extends Pick<SearchRequest, 'rerank' | 'offset' | 'k'>>(
  query: string,
  request: Request,
  search: (request: Request) => Promise<Found>,
  scorer: HitScorer,
): Promise<SearchResult> {
  const { rerank, offset, k } = request;
  const wide = rerank && k > 0 && { ...request, offset: 0, k: Math.max(rerank.depth, offset + k) };
  const { named, ...result } = await search(wide || request);
  if (!wide || result.hits.length === 0) return result;
  const scores = await scorer(result.correction ?? query, result.hits.slice(0, rerank.depth), rerank.model);
  if (named) scores[0] = scores.reduce((a, b) => Math.max(a, b)) + 1;
  return { ...result, hits: reordered(result.hits, scores).slice(offset, offset + k) };
}
