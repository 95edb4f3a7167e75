import { availableParallelism } from 'node:os';
import { Encoder } from '../../src/index.js';
import { mean } from '../../src/metrics/arithmetic.js';
import type { Hardware } from '../../src/runtime/devices.js';
import { PASSAGE_TOKENS as tokens } from '../../src/text/passages.js';
import { printTable, timed } from '../report.js';
import { pooledDocuments, take } from '../texts.js';
import { type Contest, type Entrant, printRace, quickest, share } from './contest.js';
import { Peer } from './peer.js';

const BATCH_SIZES = [1, 4, 16, 64];
const BACK_ENDS = ['torch', 'torch-bf16', 'onnx', 'onnx-int8', 'openvino', 'openvino-int8'];
/** About this many tokens are encoded in each round, and a tenth as many in each trial of a setting. */
const SAMPLE_TOKENS = 100_000;

export async function sampleOf(corpus: string, size: number): Promise<string[]> {
  const all = (await take(pooledDocuments(corpus), 60_000)).map(({ text }) => text);
  return all.slice(0, size / mean(all.map((text) => Math.min(text.length / 4 + 2, tokens))));
}

/** Words, weights, pieces and the network, with the workers' start and an empty cache of pieces. */
export async function timeEncoding(texts: string[], hardware?: Hardware): Promise<number> {
  const encoder = await Encoder.open(undefined, { passages: 1, ...hardware });
  return timed(() => encoder.documents(texts)).finally(() => encoder.close());
}

async function transformersJs(peers: Peer[], texts: string[]): Promise<Entrant> {
  const threads = availableParallelism() / peers.length;
  const encode = async (batch: number, sample: string[]) => {
    const times = peers.map((peer, i) =>
      peer.time({ task: 'encode', texts: share(peers.length, i, sample), tokens, batch, threads }),
    );
    return Math.max(...(await Promise.all(times)));
  };
  const batch = await quickest(BATCH_SIZES, (batch) => encode(batch, share(10, 0, texts)));
  return [`Transformers.js q8, batch ${batch}, processes ${peers.length}`, () => encode(batch, texts)];
}

async function sentenceTransformers(peer: Peer, texts: string[]): Promise<Entrant> {
  const trial = (backend: string, batch: number, sample: string[]) =>
    peer.time({ task: 'encode', texts: sample, tokens, batch, backend });
  const rows: [string, number][] = [];
  for (const backend of BACK_ENDS) {
    const run = () => trial(backend, 16, share(20, 0, texts));
    rows.push([backend, Math.round(Math.min(await run(), await run()))]);
  }
  printTable("sentence-transformers' back ends on a sample, ms", rows);
  const [backend] = rows.reduce((a, b) => (b[1] < a[1] ? b : a));
  const batch = await quickest(BATCH_SIZES, (batch) => trial(backend, batch, share(10, 0, texts)));
  return [`sentence-transformers ${backend}, batch ${batch}`, () => trial(backend, batch, texts)];
}

/** Encodes the same texts, cut at the same length. Nobody's time includes loading the model. */
export async function compareEncoding({ name, corpus, python, rounds }: Contest): Promise<void> {
  const texts = await sampleOf(corpus, SAMPLE_TOKENS);
  using stack = new DisposableStack();
  const peers = Array.from({ length: availableParallelism() }, () => stack.use(new Peer()));
  const entrants: Entrant[] = [
    ['bison-search', () => timeEncoding(texts)],
    await transformersJs(peers.slice(0, 1), texts),
    await transformersJs(peers, texts),
    ...(python ? [await sentenceTransformers(stack.use(new Peer(python)), texts)] : []),
  ];
  await printRace(
    `${name}: texts encoded a second, of ${texts.length}`,
    entrants,
    rounds,
    (time) => (1000 * texts.length) / time,
  );
}
