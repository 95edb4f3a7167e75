import { Encoder } from '../../src/index.js';
import { BASE_MODEL, openCheckpoint } from '../../src/model/checkpoint.js';
import { INITIAL_GATE } from '../../src/model/parameters.js';
import { loadModel } from '../../src/model/save.js';
import type { Hardware } from '../../src/runtime/devices.js';
import { openEngine } from '../../src/runtime/engine.js';
import { PASSAGE_TOKENS } from '../../src/text/passages.js';
import { TRIPLES } from '../../src/training/recipe.js';
import { trainTowers } from '../../src/training/towers.js';
import { tripleSet } from '../../src/training/triple-set.js';
import type { Dataset } from '../dataset.js';
import { pooledDocuments, take } from '../texts.js';
import { type Contest, type Entrant, printRace } from './contest.js';
import { Peer } from './peer.js';

const STEPS = 5;

/** A query and two documents for each example. Which they are does not change a step's cost. */
export async function triplesOf({ corpus, queries }: Dataset, count: number): Promise<string[][]> {
  const texts = (await take(pooledDocuments(corpus), 2 * count)).map(({ text }) => text);
  const asked = [...queries.values()];
  return Array.from({ length: count }, (_, i) => [
    asked[i % asked.length],
    ...[0, 1].map((n) => texts[(2 * i + n) % texts.length]),
  ]);
}

/** Milliseconds for each token of training both towers. Padding does not count, nor does the first step. */
export async function timeSteps(triples: string[][], batchSize: number, hardware?: Hardware): Promise<number> {
  const encoder = await Encoder.open(undefined, { passages: 1 });
  const model = await loadModel(await openCheckpoint(BASE_MODEL), INITIAL_GATE);
  const set = await tripleSet(
    triples.map((_, i) => [i, 2 * i, 2 * i + 1]),
    {
      query: (n) => encoder.queryInputs(triples[n][0])[0],
      passage: (n) => encoder.documentInputs(triples[n >> 1][1 + (n % 2)])[0],
    },
  );
  const ends: number[] = [];
  const options = { ...TRIPLES, batchSize, onProgress: () => ends.push(performance.now()) };
  const { tokens, steps } = await trainTowers(
    await openEngine(hardware),
    { queries: model, documents: model },
    set,
    options,
  );
  await encoder.close();
  return (ends[steps - 1] - ends[0]) / ((tokens * (steps - 1)) / steps);
}

export async function compareTraining(contest: Contest): Promise<void> {
  const { name, python, rounds } = contest;
  const batch = TRIPLES.batchSize;
  const triples = await triplesOf(contest, STEPS * batch);
  const entrants: Entrant[] = [['bison-search', () => timeSteps(triples, batch)]];
  using peer = python ? new Peer(python) : undefined;
  const theirs = async (peer: Peer) => {
    const { times, tokens } = await peer.ask({ task: 'train', triples, tokens: PASSAGE_TOKENS, batch });
    return times[0] / (tokens as number);
  };
  if (peer) entrants.push(['sentence-transformers, fp32', () => theirs(peer)]);
  await printRace(
    `${name}: tokens trained on in a second, in batches of ${batch}`,
    entrants,
    rounds,
    (time) => 1000 / time,
  );
}
