import { join } from 'node:path';
import { type Examples, readExamples, type Task } from '../../src/index.js';
import { queryKey, sliceOf } from '../../src/training/held-out.js';
import { loadDataset } from '../dataset.js';
import { take } from '../texts.js';

export const examplesIn = <T extends Task>(task: T, file: string, label?: string) =>
  take(readExamples(task, file, { label }), Number.POSITIVE_INFINITY);

export const FOLDS = 5;

/** ORCAS-I's gold queries as a binary task, and each one's fold. The classes are spread evenly over the folds. */
export async function navigational(data: string): Promise<(Examples['intent'] & { fold: number })[]> {
  const examples = await examplesIn('intent', join(data, 'orcas-i-gold', 'orcas-i-gold.tsv'), 'label_manual');
  return examples
    .map(({ text, intent }) => ({ text, intent: intent === 'Navigational' ? intent : 'Other' }))
    .sort((a, b) => a.intent.localeCompare(b.intent))
    .map((example, i) => ({ ...example, fold: i % FOLDS }));
}

export interface Spelling {
  /** Pairs, and the search log's other training queries as right ones. */
  train: Examples['spelling'][];
  dev: Examples['spelling'][];
  /** Pairs alone. */
  test: Required<Examples['spelling']>[];
}

/**
 * Home Depot's typos, split by their corrections: a tenth each for dev and test, and with them every pair that touches
 * one of that split's search queries.
 */
export async function homeDepotSpelling(data: string): Promise<Spelling> {
  const pairs = (await examplesIn('spelling', join(data, 'spelling', 'homedepot-queries.tsv'))) as Spelling['test'];
  const [train, dev, test] = await Promise.all(
    ['train', 'dev', 'test'].map(async (split) => [
      ...(await loadDataset(join(data, 'homedepot'), { split })).queries.values(),
    ]),
  );
  const heldOut = (queries: string[], slice: string) => {
    const keys = new Set(queries.map(queryKey));
    const touched = pairs.filter(({ text, correction }) => keys.has(queryKey(text)) || sliceOf(correction) === slice);
    return new Set([...keys, ...touched.map(({ correction }) => queryKey(correction))]);
  };
  const [testing, developing] = [heldOut(test, 'confirming'), heldOut(dev, 'choosing')];
  const splitOf = (text: string) =>
    testing.has(queryKey(text)) ? 'test' : developing.has(queryKey(text)) ? 'dev' : 'train';
  const typos = new Set(pairs.map(({ text }) => queryKey(text)));
  const right = train.filter((text) => !typos.has(queryKey(text)) && splitOf(text) === 'train');
  const pairsOf = (split: string) => pairs.filter(({ correction }) => splitOf(correction) === split);
  return {
    train: [...pairsOf('train'), ...right.map((text) => ({ text }))],
    dev: pairsOf('dev'),
    test: pairsOf('test'),
  };
}
