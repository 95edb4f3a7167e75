/** A document with a score. */
export interface Scored<Doc = number> {
  doc: Doc;
  score: number;
}

/** The documents that a search may return. */
export interface Scope {
  /** 1 for each eligible document, by number. */
  mask: Uint8Array;
  size: number;
}

/** Orders two documents of equal score. */
export type TieBreak<Doc = number> = (a: Doc, b: Doc) => number;

/** The k-th largest score among the first `count` documents, or -Infinity if they are fewer than k. */
export function kthLargest(docs: Int32Array, count: number, scores: Float64Array, k: number): number {
  if (count < k) return Number.NEGATIVE_INFINITY;
  const heap = new Float64Array(k).fill(Number.NEGATIVE_INFINITY);
  for (let i = 0; i < count; i++) {
    const score = scores[docs[i]];
    if (score <= heap[0]) continue;
    let parent = 0;
    for (let child = 1; child < k; child = 2 * parent + 1) {
      if (child + 1 < k && heap[child + 1] < heap[child]) child++;
      if (heap[child] >= score) break;
      heap[parent] = heap[child];
      parent = child;
    }
    heap[parent] = score;
  }
  return heap[0];
}

export function sortByScore<Doc, T extends Scored<Doc>>(hits: T[], tieBreak: TieBreak<Doc>): T[] {
  return hits.sort((a, b) => b.score - a.score || tieBreak(a.doc, b.doc));
}

/** The best k of some hits, in order. Only those that reach the k-th score are compared, since breaking a tie is slow. */
export function bestOf<Doc, T extends Scored<Doc>>(hits: T[], k: number, tieBreak: TieBreak<Doc>): T[] {
  const floor = new Float64Array(hits.map(({ score }) => score)).sort().at(-k) ?? Number.NEGATIVE_INFINITY;
  return sortByScore(
    hits.filter(({ score }) => score >= floor),
    tieBreak,
  ).slice(0, k);
}

/** The best k of the first `count` documents, in order. `scores` goes by document number. */
export function best(docs: Int32Array, count: number, scores: Float64Array, k: number, tieBreak: TieBreak): Scored[] {
  const floor = kthLargest(docs, count, scores, k);
  const hits: Scored[] = [];
  for (let i = 0; i < count; i++) {
    if (scores[docs[i]] >= floor) hits.push({ doc: docs[i], score: scores[docs[i]] });
  }
  return sortByScore(hits, tieBreak).slice(0, k);
}

export function scopeOf(mask: Uint8Array): Scope {
  let size = 0;
  for (let doc = 0; doc < mask.length; doc++) size += mask[doc];
  return { mask, size };
}

/** The part of a scope that is in any of these lists of documents. */
export function narrow({ mask }: Scope, ...lists: ArrayLike<number>[]): Scope {
  const kept = new Uint8Array(mask.length);
  for (const docs of lists) for (let i = 0; i < docs.length; i++) kept[docs[i]] = mask[docs[i]];
  return scopeOf(kept);
}
