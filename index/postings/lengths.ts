import { type FieldTokens, lengthOf } from './tokens.js';

export type FieldLengths = [field: number, length: number][];

/** By field number: the words that documents have in the field, and how many of them have any. */
export type LengthTotals = { total: number; documents: number }[];

/** What a document's row notes, so that deleting it need not analyse it again. */
export function lengthsOf(fields: FieldTokens[]): FieldLengths {
  return fields.map(({ field, tokens }) => [field, lengthOf(tokens)]);
}

/** Counts one document in, or with a sign of -1 out. */
export function tally(totals: LengthTotals, lengths: FieldLengths, sign: 1 | -1 = 1): void {
  for (const [field, length] of lengths) {
    while (totals.length <= field) totals.push({ total: 0, documents: 0 });
    totals[field].total += sign * length;
    if (length > 0) totals[field].documents += sign;
  }
}
