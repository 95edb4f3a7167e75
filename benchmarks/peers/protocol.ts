/** A file of JSON Lines, each with an `id` and a `text`. */
type Corpus = string;

export type Request =
  | { task: 'encode'; texts: string[]; tokens: number; batch: number; threads?: number; backend?: string }
  /** `vectors` is a file of float32, to use in place of encoding. */
  | { task: 'index'; corpus: Corpus; folder: string; tokens: number; batch: number; vectors?: string }
  | { task: 'hybrid'; folder: string; queries: string[]; threads: number; depth: number; breadth?: number }
  | { task: 'recall'; folder: string; queries: string[]; breadths: (number | null)[] }
  | { task: 'throughput'; folder: string; queries: string[]; threads: number; concurrency: number }
  | { task: 'lancedb'; folder: string; queries: string[] }
  | { task: 'minisearch' | 'bm25s'; corpus: Corpus; queries: string[] }
  | { task: 'train'; triples: string[][]; tokens: number; batch: number };

export interface Reply {
  /** Milliseconds: for each query, or else for the whole. */
  times: number[];
  /** Each query's ids, best first. */
  hits?: string[][];
  /** Of the ten nearest, for each breadth. Null is LanceDB's own. */
  recalls?: number[];
  /** Those that were trained on, without padding. */
  tokens?: number;
}
