import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { using } from '../../src/cli/shared.js';
import { Encoder, type PretrainTowerOptions, readDocuments } from '../../src/index.js';
import type { Dataset } from '../dataset.js';
import { median, printTable, timeInTurns } from '../report.js';
import { quality } from '../training.js';

/** How many times as fast as one collection's query tower another's is. */
async function speedUp(folders: string[], queries: string[]): Promise<string> {
  const encoders = await Promise.all(folders.map((folder) => Encoder.fromIndex(folder)));
  const times = await timeInTurns(
    queries,
    encoders.map((encoder) => (query: string) => encoder.queries([query])),
  );
  await Promise.all(encoders.map((encoder) => encoder.close()));
  return (median(times[0]) / median(times[1])).toFixed(2);
}

/** Pre-trains and distils copies of one index on the `train` queries alone, and scores them on `test`. */
export async function measurePretraining(
  train: Dataset,
  test: Dataset,
  { work, threads }: { work: string; threads?: number },
): Promise<void> {
  const base = join(work, `${train.name}-bison`);
  const untrained = await using(base, { create: true }, async (collection) => {
    await collection.add(readDocuments(train.corpus));
    return quality(collection, test);
  });
  const rows: (string | number)[][] = [['untrained', ...untrained]];
  const trial = async (name: string, options: Partial<PretrainTowerOptions>) => {
    const folder = `${base}-${name}`;
    rmSync(folder, { recursive: true, force: true });
    cpSync(base, folder, { recursive: true });
    await using(folder, {}, async (collection) => {
      const began = Date.now();
      const { outcome, overlap } = await collection.pretrain({ queries: train.queries.values(), threads, ...options });
      const seconds = Math.round((Date.now() - began) / 1000);
      const kept = [overlap?.hybrid, overlap?.semantic].map((share) => share?.toFixed(3)).join(', ');
      rows.push([
        name,
        ...(await quality(collection, test)),
        outcome,
        kept,
        seconds,
        await speedUp([base, folder], [...test.queries.values()]),
      ]);
    });
  };
  await trial('etc', {});
  await trial('3-layers', { layers: 3 });
  printTable(`${train.name}: nDCG@10`, [
    ['', 'hybrid', 'semantic', 'keyword', 'outcome', 'top 10 kept', 'seconds', 'speed-up'],
    ...rows,
  ]);
}
