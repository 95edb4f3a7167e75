import { execFile } from 'node:child_process';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { using } from '../src/cli/shared.js';
import { type Collection, evaluate, type Mode, type Qrels, type Run, readDocuments } from '../src/index.js';
import { randomFor, sample } from '../src/training/random.js';
import type { Dataset } from './dataset.js';
import { printTable } from './report.js';
import { pooledDocuments, take } from './texts.js';

export interface TrainingBenchmark {
  minutes: number[];
  /** Minutes for a run in which each query gets another's judgments. */
  shuffled?: number;
  /** A Python that has sentence-transformers[train], and the minutes that its trainer gets. */
  python?: string;
  peerMinutes: number;
  work: string;
}

const run = promisify(execFile);
const PEER = fileURLToPath(new URL('../../benchmarks/peers/train.py', import.meta.url));
const ndcg = (test: Dataset, found: Run) =>
  evaluate(test.qrels as Qrels, found, { metrics: ['ndcg@10'] }).metrics['ndcg@10'].toFixed(4);

/** Seconds, and the most megabytes that this process and its children held at once. */
async function watched<T>(call: Promise<T>): Promise<{ result: T; seconds: string; megabytes: number }> {
  const began = performance.now();
  let peak = 0;
  let seconds: string | undefined;
  const result = call.finally(() => {
    seconds = ((performance.now() - began) / 1000).toFixed(0);
  });
  while (!seconds) {
    const rows = (await run('ps', ['-A', '-o', 'pid=,ppid=,rss='])).stdout
      .trim()
      .split('\n')
      .map((line) => line.trim().split(/\s+/).map(Number));
    peak = Math.max(
      peak,
      rows.reduce((sum, [pid, parent, size]) => sum + ([pid, parent].includes(process.pid) ? size : 0), 0),
    );
    await Promise.race([result, setTimeout(500)]);
  }
  return { result: await result, seconds, megabytes: Math.round(peak / 1024) };
}

export async function quality(collection: Collection, test: Dataset): Promise<string[]> {
  const scores: string[] = [];
  for (const mode of ['hybrid', 'semantic', 'keyword'] as Mode[]) {
    const found: Run = new Map();
    for await (const [id, results] of collection.run(test.queries, { k: 100, mode })) found.set(id, results);
    scores.push(ndcg(test, found));
  }
  return scores;
}

function shuffled(qrels: Qrels): Qrels {
  const judgments = sample(qrels.values(), qrels.size, randomFor('shuffled'));
  return new Map([...qrels.keys()].map((query, i) => [query, judgments[i]]));
}

async function peerRow(train: Dataset, test: Dataset, { python, peerMinutes, work }: TrainingBenchmark) {
  const documents = await take(pooledDocuments(train.corpus), Number.POSITIVE_INFINITY);
  const lessons = [...(train.qrels as Qrels)].map(([query, grades]) => ({
    query: train.queries.get(query),
    positives: [...grades].filter(([, grade]) => grade > 0).map(([id]) => id),
    negatives: [...grades].filter(([, grade]) => grade <= 0).map(([id]) => id),
  }));
  const file = join(work, 'peer.json');
  writeFileSync(file, JSON.stringify({ documents, lessons, queries: [...test.queries], seconds: 60 * peerMinutes }));
  const { result, megabytes } = await watched(run(python as string, [PEER, file], { maxBuffer: 1 << 28 }));
  const reply: { seconds: number; runs: [string, [string, number][]][][] } = JSON.parse(
    result.stdout.trim().split('\n').at(-1) as string,
  );
  const scores = reply.runs.map((found) => ndcg(test, new Map(found.map(([query, hits]) => [query, new Map(hits)]))));
  return ['sentence-transformers', '', scores.sort().at(-1) as string, '', Math.round(reply.seconds), megabytes, ''];
}

/** Trains copies of one index on the `train` judgments, with default settings, and scores them on `test`. */
export async function measureTraining(train: Dataset, test: Dataset, options: TrainingBenchmark): Promise<void> {
  const base = join(options.work, `${train.name}-bison`);
  const untrained = await using(base, { create: true }, async (collection) => {
    await collection.add(readDocuments(train.corpus));
    return quality(collection, test);
  });
  const rows: (string | number)[][] = [['untrained', ...untrained]];

  const trial = async (name: string, minutes: number, qrels: Qrels) => {
    const folder = `${base}-trained`;
    rmSync(folder, { recursive: true, force: true });
    cpSync(base, folder, { recursive: true });
    await using(folder, {}, async (collection) => {
      const onRung = (report: object) =>
        console.error(
          train.name,
          name,
          JSON.stringify(report, (_, value) => (typeof value === 'number' ? +value.toFixed(4) : value)),
        );
      const { result, seconds, megabytes } = await watched(
        collection.train({ queries: train.queries, qrels, minutes, onRung }),
      );
      const kept =
        result.outcome === 'adopted'
          ? result.rungs
              .filter(({ outcome }) => outcome === 'kept')
              .map(({ rung }) => rung)
              .join(', ')
          : `none: ${result.outcome}`;
      rows.push([name, ...(await quality(collection, test)), seconds, megabytes, kept]);
    });
  };
  for (const minutes of options.minutes) await trial(`${minutes} minutes`, minutes, train.qrels as Qrels);
  if (options.shuffled) await trial('shuffled', options.shuffled, shuffled(train.qrels as Qrels));
  if (options.python) rows.push(await peerRow(train, test, options));
  printTable(`${train.name}: nDCG@10`, [
    ['', 'hybrid', 'semantic', 'keyword', 'seconds', 'peak MB', 'adopted'],
    ...rows,
  ]);
}
