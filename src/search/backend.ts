import type { Scored, TieBreak } from '../../index/ranking.js';

/**
 * All that ranking needs from wherever the documents are, for one query. `Doc` is the back end's handle on a document.
 */
export interface Backend<Doc> {
  /** The n best keyword matches, in order. */
  keywordTop(n: number): Promise<Scored<Doc>[]>;
  /** The n documents nearest to a vector, in order. */
  vectorTop(vector: Float32Array, n: number): Promise<Scored<Doc>[]>;
  /** The documents' true scores on one leg: for the query's words, or else for a vector. */
  score(docs: Doc[], vector?: Float32Array): Promise<number[]>;
  /** What each document is about, as this query sees it: its first passage's vector and its nearest one's, together. */
  vectors(docs: Doc[], query: Float32Array): Promise<Float32Array[]>;
  /** The keyword score that no document can pass: the sum of the idf of the query's words, known or not. */
  keywordCeiling: number;
  tieBreak: TieBreak<Doc>;
}
