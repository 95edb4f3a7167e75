import { createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { asTask } from '../src/cli/progress.js';
import { using } from '../src/cli/shared.js';
import {
  type Collection,
  type Document,
  evaluate,
  formatRun,
  type Mode,
  type OpenOptions,
  type Run,
  readDocuments,
} from '../src/index.js';
import type { Dataset } from './dataset.js';
import { pooledDocuments } from './texts.js';
import { tfIdfRun } from './tf-idf.js';

export const SYSTEMS = [
  'tf-idf',
  'bm25',
  'bm25f',
  'unweighted-semantic',
  'unweighted-hybrid',
  'semantic',
  'hybrid-unmended',
  'hybrid',
] as const;
export type System = (typeof SYSTEMS)[number];

export interface QualityOptions extends Pick<OpenOptions, 'model' | 'passages'> {
  systems: System[];
  metrics: string[];
  level?: number;
  depth: number;
  /** Where indexes are built. Those already there are brought up to date, so a long run can be resumed. */
  work: string;
  runs?: string;
  format: 'trec' | 'msmarco';
}

/** Runs each system on a data set, and gives each one's metrics if there are judgments. */
export async function measureQuality(
  dataset: Dataset,
  options: QualityOptions,
): Promise<Map<System, Record<string, number>>> {
  const { corpus, queries, qrels, name } = dataset;
  const { model, passages, depth, metrics, level } = options;
  const built = new Set<string>();
  const build = async (variant: string, settings: OpenOptions, documents: AsyncIterable<Document>) => {
    const folder = join(options.work, `${name}-${variant}`);
    const add = (collection: Collection) =>
      asTask((task) => collection.add(documents, { ...task, sync: true, force: true }));
    if (!built.has(folder)) await using(folder, { ...settings, create: true }, add);
    built.add(folder);
    return folder;
  };
  const pooled = () => build('pooled', { model: 'none' }, pooledDocuments(corpus));
  const fielded = () => build('fielded', { model: 'none' }, readDocuments(corpus));
  const unweighted = () => build('unweighted', { model, passages, gate: 0 }, readDocuments(corpus));
  const weighted = () => build('bison', { model, passages }, readDocuments(corpus));
  const search = (folder: string, mode: Mode, typos = true) =>
    using(folder, {}, async (collection) => {
      const run: Run = new Map();
      for await (const [id, results] of collection.run(queries, { k: depth, mode, typos })) run.set(id, results);
      return run;
    });
  const systems: Record<System, () => Promise<Run>> = {
    'tf-idf': async () => tfIdfRun(await pooled(), queries, depth),
    bm25: async () => search(await pooled(), 'keyword', false),
    bm25f: async () => search(await fielded(), 'keyword'),
    'unweighted-semantic': async () => search(await unweighted(), 'semantic'),
    'unweighted-hybrid': async () => search(await unweighted(), 'hybrid'),
    semantic: async () => search(await weighted(), 'semantic'),
    'hybrid-unmended': async () => search(await weighted(), 'hybrid', false),
    hybrid: async () => search(await weighted(), 'hybrid'),
  };

  const scores = new Map<System, Record<string, number>>();
  for (const system of options.systems) {
    const run = await systems[system]();
    if (qrels) scores.set(system, evaluate(qrels, run, { metrics, level }).metrics);
    if (!options.runs) continue;
    await mkdir(options.runs, { recursive: true });
    const lines = function* () {
      for (const [id, results] of run) yield formatRun(id, results, options.format);
    };
    await pipeline(lines, createWriteStream(join(options.runs, `${name}.${system}.${options.format}`)));
  }
  return scores;
}
