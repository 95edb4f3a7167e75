import { bestOf, type Scored } from '../../index/ranking.js';
import { combine } from '../../index/vectors/arithmetic.js';
import type { Backend } from './backend.js';

export const MODES = ['hybrid', 'keyword', 'semantic'] as const;
/** A cluster can also score keyword hits again by their vectors. */
export const CLUSTER_MODES = [...MODES, 'rescore'] as const;
export type Mode = (typeof MODES)[number];

/** One leg's own score for a hit, and what that adds to the hit's score. */
export interface Leg {
  score: number;
  part: number;
}

export interface Ranked<Doc> extends Scored<Doc> {
  keyword?: Leg;
  semantic?: Leg;
  /** What was added to put it first, because the query is its id or SKU. */
  identifier?: { part: number };
  /** What was taken off a hit that only a deeper search found, to keep it below the pages before it. */
  deep?: { part: number };
}

/** The part of fusion that training fits to a collection. */
export interface Fusion {
  /** The semantic leg's share of the score. */
  share: number;
  /** How much the best hits weigh against the query's own vector. */
  feedback: number;
}

export const DEFAULT_FUSION: Fusion = { share: 0.55, feedback: 1 };

/** How many documents each leg offers, and is scaled over. The first this many hits never depend on k. */
export const DEPTH = 100;
const FEEDBACK_DOCUMENTS = 5;
/** How sharply feedback favours the best of them. */
const FEEDBACK_SHARPNESS = 8;
/** How much less the semantic leg counts before feedback. */
const FIRST_DISCOUNT = 0.05;
/** The share of the keyword ceiling that a title with all of the query's words earns. */
const FULL_MATCH = 0.6;
/** A BM25F score that takes rare words in a large collection, and so is no accident whatever else the query holds. */
const STRONG_MATCH = 5;
/** What keeps a later page's scores below an earlier page's, since tools that read runs sort by score. */
const STEP = 1e-6;

type Scale = (score: number) => number;

/** Maps the best score to 1, and the hundredth, or the worst of fewer, to 0. */
function minMax(scores: number[]): Scale {
  // A document without text scores exactly 0, which for some models is far below any real cosine.
  const sorted = new Float64Array(scores.filter(Boolean)).sort().reverse();
  if (sorted.length === 0) return () => 0;
  const floor = sorted[Math.min(sorted.length, DEPTH) - 1];
  const span = sorted[0] - floor;
  // Where the whole top ties, each of them is the leg's best.
  return span > 0 ? (score) => (score - floor) / span : (score) => (score >= floor ? 1 : score - floor);
}

/**
 * With fewer than a hundred matches the scale starts at 0, and the best of them may be a chance match on one word of
 * several. So the leg is trusted only as far as that match covers the query, or is strong by itself.
 */
function keywordLeg(scores: number[], ceiling: number): { scale: Scale; trust: number } {
  if (scores.length >= DEPTH) return { scale: minMax(scores), trust: 1 };
  if (scores.length === 0) return { scale: () => 0, trust: 0 };
  return {
    scale: (score) => score / scores[0],
    trust: Math.min(1, scores[0] / Math.min(FULL_MATCH * ceiling, STRONG_MATCH)),
  };
}

interface Scales {
  keyword: Scale;
  semantic: Scale;
  /** The semantic leg's. */
  share: number;
}

/** Being outside one leg's top 100 costs a document nothing. Only those outside both go below 0, to keep an order. */
function fuse<Doc>(docs: Doc[], keyword: number[], semantic: number[], scales: Scales): Ranked<Doc>[] {
  return docs.map((doc, i) => {
    let a = (1 - scales.share) * scales.keyword(keyword[i]);
    let b = scales.share * scales.semantic(semantic[i]);
    if (a > 0 || b > 0) [a, b] = [Math.max(a, 0), Math.max(b, 0)];
    return { doc, score: a + b, keyword: { score: keyword[i], part: a }, semantic: { score: semantic[i], part: b } };
  });
}

/** Scores the candidates at a depth. Depths are asked for in order, from the first. */
type Tiers<Doc> = (depth: number) => Promise<Ranked<Doc>[]>;

function hybridTiers<Doc>(backend: Backend<Doc>, query: Float32Array, fusion: Fusion): Tiers<Doc> {
  let settled: { vector: Float32Array; scales: Scales } | undefined;
  return async (depth) => {
    const [matches, nearest] = await Promise.all([backend.keywordTop(depth), backend.vectorTop(query, depth)]);
    const docs = [...new Set([...nearest, ...matches].map(({ doc }) => doc))];
    if (docs.length === 0) return [];
    const keyword = await backend.score(docs);
    if (settled) return fuse(docs, keyword, await backend.score(docs, settled.vector), settled.scales);

    const first = [...nearest.map(({ score }) => score), ...(await backend.score(docs.slice(nearest.length), query))];
    const { scale, trust } = keywordLeg(
      matches.map(({ score }) => score),
      backend.keywordCeiling,
    );
    const scalesFor = (semantic: number[], share: number): Scales => ({
      keyword: scale,
      semantic: minMax(semantic),
      share: share / (share + (1 - share) * trust),
    });
    const fused = fuse(docs, keyword, first, scalesFor(first, fusion.share - FIRST_DISCOUNT));
    const top = bestOf(fused, FEEDBACK_DOCUMENTS, backend.tieBreak);
    const vector = await feedback(backend, query, top, fusion.feedback);
    const semantic = await backend.score(docs, vector);
    settled = { vector, scales: scalesFor(semantic, fusion.share) };
    return fuse(docs, keyword, semantic, settled.scales);
  };
}

/** Moves the query towards its best hits (Rocchio, 1971), which lets the keyword leg inform the semantic one. */
async function feedback<Doc>(
  backend: Backend<Doc>,
  query: Float32Array,
  top: Scored<Doc>[],
  strength: number,
): Promise<Float32Array> {
  const weights = top.map(({ score }) => Math.exp(FEEDBACK_SHARPNESS * score));
  const total = weights.reduce((sum, weight) => sum + weight);
  const vectors = await backend.vectors(
    top.map(({ doc }) => doc),
    query,
  );
  return combine([query, ...vectors], [1, ...weights.map((weight) => (strength * weight) / total)]);
}

/** Fills the ranking to depth 100, then to 1,000 and so on. Deeper hits are only appended, so pages never overlap. */
async function deepen<Doc>(backend: Backend<Doc>, tiers: Tiers<Doc>, count: number): Promise<Ranked<Doc>[]> {
  const hits: Ranked<Doc>[] = [];
  for (let depth = DEPTH; ; depth *= 10) {
    const taken = new Set(hits.map(({ doc }) => doc));
    const fresh = (await tiers(depth)).filter(({ doc }) => !taken.has(doc));
    for (const hit of bestOf(fresh, Math.min(depth, count) - hits.length, backend.tieBreak)) {
      const ceiling = hits.at(-1)?.score ?? Number.POSITIVE_INFINITY;
      hits.push(
        hit.score > ceiling ? { ...hit, score: ceiling - STEP, deep: { part: ceiling - STEP - hit.score } } : hit,
      );
    }
    if (hits.length >= count || hits.length < depth) return hits;
  }
}

/** The best `count` documents. Without a query vector the mode is keyword. */
export async function rank<Doc>(
  backend: Backend<Doc>,
  mode: Mode,
  query: Float32Array | undefined,
  count: number,
  fusion = DEFAULT_FUSION,
): Promise<Ranked<Doc>[]> {
  if (!query)
    return (await backend.keywordTop(count)).map(({ doc, score }) => ({ doc, score, keyword: { score, part: score } }));
  const semanticTiers: Tiers<Doc> = async (depth) =>
    (await backend.vectorTop(query, depth)).map(({ doc, score }) => ({ doc, score, semantic: { score, part: score } }));
  return deepen(backend, mode === 'hybrid' ? hybridTiers(backend, query, fusion) : semanticTiers, count);
}
