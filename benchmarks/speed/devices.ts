import { join } from 'node:path';
import { dot } from '../../index/vectors/arithmetic.js';
import { using } from '../../src/cli/shared.js';
import { type Device, Encoder, type EncoderOptions, evaluate, readDocuments } from '../../src/index.js';
import { sum } from '../../src/metrics/arithmetic.js';
import { BASE_MODEL, openCheckpoint } from '../../src/model/checkpoint.js';
import { INITIAL_GATE } from '../../src/model/parameters.js';
import { Tower } from '../../src/runtime/tower.js';
import type { Dataset } from '../dataset.js';
import { printTable, timed } from '../report.js';
import { sampleOf } from './encoding.js';
import { timeSteps, triplesOf } from './steps.js';

const TOKENS = 1_000_000;
const COMPARED = 100;
const BATCHES = [32, 256];
const STEPS = 8;

async function vectorsOf(texts: string[], options: EncoderOptions): Promise<Float32Array[]> {
  const encoder = await Encoder.open(undefined, { passages: 1, ...options });
  return (await encoder.documents(texts).finally(() => encoder.close())).flat();
}

/** The network alone, once it is loaded and warm. */
async function tokensPerSecond(texts: string[], device: Device): Promise<number> {
  const encoder = await Encoder.open(undefined, { passages: 1 });
  const features = texts.flatMap((text) => encoder.documentInputs(text));
  const tower = await Tower.load(await openCheckpoint(BASE_MODEL), { precision: 'int8', gate: INITIAL_GATE, device });
  const bulk = tower.bulk();
  await bulk.encode(features);
  const time = await timed(() => bulk.encode(features)).finally(bulk.close);
  return (1000 * sum(features.map(({ ids }) => ids.length))) / time;
}

/** Each device's speed at encoding, indexing and training, and how well its vectors agree and rank. */
export async function measureDevices(dataset: Dataset, { devices, work }: { devices: Device[]; work: string }) {
  const { name, corpus, queries, qrels } = dataset;
  const texts = await sampleOf(corpus, TOKENS);
  const reference = await vectorsOf(texts.slice(0, COMPARED), { precision: 'fp32' });
  for (const device of devices) {
    const cosines = (await vectorsOf(texts.slice(0, COMPARED), { device })).map((vector, i) =>
      dot(vector, reference[i]),
    );
    const rows = [
      ['least cosine with fp32 on the CPU', Math.min(...cosines).toFixed(5)],
      ['tokens encoded a second', Math.round(await tokensPerSecond(texts, device))],
    ];
    await using(join(work, `${name}-${device}`), { create: true, device }, async (collection) => {
      rows.push(['seconds to index', ((await timed(() => collection.add(readDocuments(corpus)))) / 1000).toFixed(1)]);
      const run = new Map(await Array.fromAsync(collection.run(queries)));
      if (qrels) rows.push(['nDCG@10', evaluate(qrels, run).metrics['ndcg@10'].toFixed(4)]);
    });
    for (const batch of BATCHES) {
      const time = await timeSteps(await triplesOf(dataset, STEPS * batch), batch, { device });
      rows.push([`tokens trained on a second, in batches of ${batch}`, Math.round(1000 / time)]);
    }
    printTable(`${name} on ${device}`, rows);
  }
}
