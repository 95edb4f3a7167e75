export type Request =
  | { task: 'encode'; texts: string[]; tokens: number; batch: number; threads: number }
  | { task: 'search'; folder: string; documents: { id: string; text: string }[]; warmUp: string[]; queries: string[] };

/** Milliseconds: one figure for `encode`, and one for each query of `search`. */
export type Reply = number[];
