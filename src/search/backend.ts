import type { Scored, TieBreak } from '../../index/ranking.js';

/** All that ranking needs from wherever the documents are, for one query. `Doc` is the back end's handle on a document. */
export interface Backend<Doc> {
  /** The n best keyword matches, in order. */
  keywordTop(n: number): Promise<Scored<Doc>[]>;
  /** The n documents nearest to a vector, in order. */
  vectorTop(vector: Float32Array, n: number): Promise<Scored<Doc>[]>;
  /** The documents' true scores on one leg: for the query's words, or else for a vector. */
  score(docs: Doc[], vector?: Float32Array): Promise<number[]>;
  /** For each document, the vector of its passage that is nearest to the query. */
  vectors(docs: Doc[], query: Float32Array): Promise<Float32Array[]>;
  tieBreak: TieBreak<Doc>;
}
