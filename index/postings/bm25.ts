/** How quickly repeats of a word stop counting. */
export const K1 = 1.2;
/** How much a field's length counts against it. */
const B = 0.75;

/** Inverse document frequency, in the form that is never negative (Robertson and Zaragoza, 2009; Lucene's variant). */
export function idf(matching: number, documents: number): number {
  return Math.log(1 + (documents - matching + 0.5) / (matching + 0.5));
}

/** A word's frequency in one field, scaled by the field's weight and relative length (Zaragoza et al., 2004). */
export function adjustedFrequency(count: number, length: number, weight: number, averageLength: number): number {
  return (weight * count) / (1 - B + (B * length) / (averageLength || 1));
}

/** The share of its idf that a word earns at this frequency. */
export function saturate(frequency: number): number {
  return frequency / (K1 + frequency);
}
