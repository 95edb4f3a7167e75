export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
export const ratio = (part: number, whole: number) => (whole > 0 ? part / whole : 0);
export const mean = (values: number[]) => ratio(sum(values), values.length);

/** How often each value occurs. */
export function tally<T>(values: Iterable<T>): Map<T, number> {
  const counts = new Map<T, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

/** Logits as the logarithms of probabilities. */
export function logSoftmax(logits: Iterable<number>): number[] {
  const values = [...logits];
  const largest = values.reduce((a, b) => Math.max(a, b), Number.NEGATIVE_INFINITY);
  const total = largest + Math.log(sum(values.map((value) => Math.exp(value - largest))));
  return values.map((value) => value - total);
}
