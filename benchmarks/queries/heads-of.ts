import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type FinetuneOptions, finetuneModel, Heads } from '../../src/index.js';
import { classScores } from '../../src/metrics/labels.js';
import { FOLDS, type navigational } from './data.js';

export type Settings = Pick<FinetuneOptions, 'model' | 'threads' | 'seed' | 'epochs'>;

/** Trains a head, and lends it with the seconds that took. */
export async function withHead<T>(
  work: string,
  options: FinetuneOptions,
  use: (heads: Heads, seconds: number) => Promise<T>,
): Promise<T> {
  const out = mkdtempSync(join(work, 'head-'));
  const began = Date.now();
  await finetuneModel({ ...options, out });
  const seconds = Math.round((Date.now() - began) / 1000);
  const heads = await Heads.open(out);
  try {
    return await use(heads, seconds);
  } finally {
    await heads.close();
    rmSync(out, { recursive: true });
  }
}

/** The rare class's F1 over all folds of a cross-validation, and the seconds that the slowest fold's training took. */
export async function crossValidated(
  examples: Awaited<ReturnType<typeof navigational>>,
  work: string,
  settings: Settings,
): Promise<{ f1: number; seconds: number }> {
  const [wanted, found, times]: [string[], (string | undefined)[], number[]] = [[], [], []];
  for (let fold = 0; fold < FOLDS; fold++) {
    const [train, dev] = [examples.filter((one) => one.fold !== fold), examples.filter((one) => one.fold === fold)];
    // An intent head's training does not look at `dev`.
    await withHead(work, { task: 'intent', train, dev, ...settings }, async (heads, seconds) => {
      times.push(seconds);
      for (const { text, intent } of dev) {
        wanted.push(intent);
        found.push((await heads.understand(text)).intent?.label);
      }
    });
  }
  return { f1: classScores(wanted, found).f1, seconds: Math.max(...times) };
}
