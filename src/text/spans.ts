/** A stretch of a text that names something, by offsets for `slice`. */
export interface LabelledSpan {
  type: string;
  start: number;
  end: number;
}

/** One that a head has found. */
export interface Entity extends LabelledSpan {
  text: string;
  /** From 0 to 1. */
  score: number;
}
