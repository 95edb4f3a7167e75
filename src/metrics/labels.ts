import type { LabelledSpan } from '../text/spans.js';
import { mean, ratio, sum, tally } from './arithmetic.js';

export interface SpanScores {
  f1: number;
  precision: number;
  recall: number;
}

export interface ClassScores {
  accuracy: number;
  /** With two classes, the rarer one's. With more, the mean of every class's. */
  f1: number;
  /** Each class's F1. */
  classes: Record<string, number>;
}

function scoresOf(right: number, wanted: number, found: number): SpanScores {
  return { f1: ratio(2 * right, wanted + found), precision: ratio(right, found), recall: ratio(right, wanted) };
}

/** CoNLL's measure: a span is right only if its type and both of its ends are. */
export function spanScores(wanted: LabelledSpan[][], found: LabelledSpan[][]): SpanScores {
  const same = (a: LabelledSpan, b: LabelledSpan) => a.type === b.type && a.start === b.start && a.end === b.end;
  const right = found.map((spans, i) => spans.filter((span) => wanted[i].some((other) => same(span, other))).length);
  return scoresOf(sum(right), wanted.flat().length, found.flat().length);
}

export function classScores(wanted: string[], found: (string | undefined)[]): ClassScores {
  const right = wanted.filter((label, i) => label === found[i]);
  const [rights, founds] = [tally(right), tally(found)];
  const classes = [...tally(wanted)]
    .sort(([, a], [, b]) => a - b)
    .map(([label, count]) => [label, scoresOf(rights.get(label) ?? 0, count, founds.get(label) ?? 0).f1] as const);
  return {
    accuracy: ratio(right.length, wanted.length),
    f1: classes.length === 2 ? classes[0][1] : mean(classes.map(([, f1]) => f1)),
    classes: Object.fromEntries(classes),
  };
}
