import { hash } from 'node:crypto';
import { fold } from '../../index/fold.js';
import { mean } from '../metrics/arithmetic.js';
import { pairedTest } from '../metrics/significance.js';

/** One held-out slice chooses between candidates, and the other confirms the end result. */
export type Slice = 'training' | 'choosing' | 'confirming';

/** Mean nDCG@10 on some queries, without a change and with it. */
export interface Change {
  queries: number;
  before: number;
  after: number;
}

const HELD_OUT_SHARE = 0.1;
const NEWCOMER_SHARE = 0.03;
/** How often a candidate that is no better may pass for better, or a harmless one for harmful. */
const LEVEL = 0.05;
/** A loss of nDCG that is too small to count as harm, however sure it is. */
const TOLERANCE = 0.01;
/** One that counts however few queries show it. */
const GRAVE = 0.1;

/** Uniform on [0, 1). Changing it would turn queries that a stored model has learned from into its judges. */
const lot = (key: string) => hash('sha256', key, 'buffer').readUInt32BE() / 2 ** 32;

/** Spellings of one query, which differ only in case, accents and spacing, have one key. */
export function queryKey(text: string): string {
  return fold(text).trim().replace(/\s+/g, ' ');
}

/** A query's slice is the same in every log, and is shared with those that differ in punctuation or word order. */
export function sliceOf(text: string): Slice {
  const words = fold(text).match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
  const drawn = lot(`query ${words.toSorted().join(' ')}`);
  return drawn < HELD_OUT_SHARE ? 'choosing' : drawn < 2 * HELD_OUT_SHARE ? 'confirming' : 'training';
}

/** A few documents are kept out of training altogether, to stand for those that will be added afterwards. */
export function isNewcomer(id: string): boolean {
  return lot(`document ${id}`) < NEWCOMER_SHARE;
}

/** Whether these differences, one for each query, are above 0 by more than noise: a one-sided paired t-test. */
export function surelyPositive(differences: number[]): boolean {
  const { difference, p } = pairedTest(differences);
  return difference > 0 && p / 2 < LEVEL;
}

export const minus = (a: number[], b: number[]) => a.map((value, i) => value - b[i]);

export function isHarm(before: number[], after: number[]): boolean {
  const losses = minus(before, after);
  return mean(losses) > (surelyPositive(losses) ? TOLERANCE : GRAVE);
}
