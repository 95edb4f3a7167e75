import { rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { using } from '../src/cli/shared.js';
import { readDocuments } from '../src/index.js';
import { mean } from '../src/metrics/arithmetic.js';
import { PASSAGE_TOKENS } from '../src/text/passages.js';
import type { Dataset } from './dataset.js';
import { timeEncoding } from './encode.js';
import { Peer } from './peer.js';
import { median, percentile, printTable, timed, timeEach } from './report.js';
import { pooledDocuments, take } from './texts.js';

const ROUNDS = 3;
const BATCH_SIZES = [1, 2, 4, 8, 16, 32, 64];
/** About this many tokens are encoded in each round. */
const SAMPLE_TOKENS = 250_000;
/** Whole collections are timed up to this size, and larger ones by their first documents. */
const LARGEST = 200_000;

/** Runs take turns, so that a slow spell of the machine falls on all of them. */
async function medianTimes(runs: (() => Promise<number>)[]): Promise<number[]> {
  const times = runs.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [i, run] of runs.entries()) times[i].push(await run());
  }
  return times.map(median);
}

/** Encodes the same texts, cut at the same length. */
async function compareEncoding({ name, corpus }: Dataset): Promise<void> {
  const all = (await take(pooledDocuments(corpus), 20_000)).map(({ text }) => text);
  const tokens = mean(all.map((text) => Math.min(text.length / 4 + 2, PASSAGE_TOKENS)));
  const texts = all.slice(0, SAMPLE_TOKENS / tokens);
  const cores = availableParallelism();
  const share = (parts: number, part: number, of: string[]) => of.filter((_, i) => i % parts === part);

  const peers = Array.from({ length: cores }, () => new Peer());
  const encode = async (processes: number, batch: number, sample: string[]) => {
    const threads = cores / processes;
    const replies = peers
      .slice(0, processes)
      .map((peer, part) =>
        peer.ask({ task: 'encode', texts: share(processes, part, sample), tokens: PASSAGE_TOKENS, batch, threads }),
      );
    return Math.max(...(await Promise.all(replies)).flat());
  };
  const bestBatch = async (processes: number) => {
    const times: number[] = [];
    for (const batch of BATCH_SIZES) times.push(await encode(processes, batch, share(4, 0, texts)));
    return BATCH_SIZES[times.indexOf(Math.min(...times))];
  };
  const [alone, each] = [await bestBatch(1), await bestBatch(cores)];
  const systems: [string, () => Promise<number>][] = [
    [
      'bison-search',
      () =>
        timeEncoding(
          texts.map((text) => ({ text })),
          1,
        ),
    ],
    [`Transformers.js q8, sorted, batch ${alone}`, () => encode(1, alone, texts)],
    [`the same in a process per core, batch ${each}`, () => encode(cores, each, texts)],
  ];
  const times = await medianTimes(systems.map(([, run]) => run));
  for (const peer of peers) peer.close();
  printTable(`${name}: encoding ${texts.length} texts of at most ${PASSAGE_TOKENS} tokens, median of ${ROUNDS}`, [
    ['', 'texts/s', 'our speed-up'],
    ...systems.map(([system], i) => [
      system,
      ((1000 * texts.length) / times[i]).toFixed(0),
      (times[i] / times[0]).toFixed(2),
    ]),
  ]);
}

async function compareIndexing({ name, corpus }: Dataset, folder: string): Promise<void> {
  const documents = await take(readDocuments(corpus), LARGEST);
  const index = async () => {
    await rm(folder, { recursive: true, force: true });
    const input = documents.length < LARGEST ? readDocuments(corpus) : documents;
    return timed(() => using(folder, { create: true }, (collection) => collection.add(input)));
  };
  const [whole, encoding] = await medianTimes([index, () => timeEncoding(documents, 'all')]);
  printTable(`${name}: indexing ${documents.length} documents, all passages, median of ${ROUNDS}`, [
    ['file to index, s', 'encoding alone, s', 'everything else'],
    [(whole / 1000).toFixed(1), (encoding / 1000).toFixed(1), `${(100 * (whole / encoding - 1)).toFixed(1)}%`],
  ]);
}

/** Half of the queries warm each system up, and the other half are timed, so no answer is ever repeated. */
async function compareQueries({ name, corpus, queries }: Dataset, folder: string): Promise<void> {
  const texts = [...queries.values()].slice(0, 2000);
  const [warmUp, measured] = [0, 1].map((half) => texts.filter((_, i) => i % 2 === half));
  const ours = await using(folder, {}, async (collection) => {
    for (const query of warmUp) await collection.search(query);
    return timeEach(measured, (query) => collection.search(query));
  });
  const peer = new Peer();
  const documents = await take(pooledDocuments(corpus), LARGEST);
  const theirs = await peer.ask({ task: 'search', folder: `${folder}-lancedb`, documents, warmUp, queries: measured });
  peer.close();
  const row = (system: string, times: number[]) => [
    system,
    ...[median(times), mean(times), percentile(times, 0.99), median(times) / median(ours)].map((value) =>
      value.toFixed(2),
    ),
  ];
  printTable(`${name}: ${measured.length} hybrid queries for 10 hits, encoding included`, [
    ['', 'p50 ms', 'mean ms', 'p99 ms', 'our speed-up at p50'],
    row('bison-search', ours),
    row('Transformers.js q8 + LanceDB (HNSW, FTS)', theirs),
  ]);
}

export async function measureSpeed(dataset: Dataset, work: string): Promise<void> {
  const folder = join(work, `${dataset.name}-timed`);
  await compareEncoding(dataset);
  await compareIndexing(dataset, folder);
  await compareQueries(dataset, folder);
}
