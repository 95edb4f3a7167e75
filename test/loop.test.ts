import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { mean } from '../dist/src/metrics/arithmetic.js';
import { openEngine } from '../dist/src/runtime/engine.js';
import * as tf from '../dist/src/runtime/tensorflow.js';
import { Tower } from '../dist/src/runtime/tower.js';
import { exactNdcg } from '../dist/src/training/exact.js';
import { isHarm, sliceOf } from '../dist/src/training/held-out.js';
import { optimize } from '../dist/src/training/loop.js';
import { Optimizer, rateAt } from '../dist/src/training/optimizer.js';
import { epochOrder } from '../dist/src/training/random.js';
import { RankingBatch } from '../dist/src/training/ranking-batch.js';
import { trainTowers } from '../dist/src/training/towers.js';
import { tripleSet } from '../dist/src/training/triple-set.js';
import { folderOf, freshPath } from './support/helpers.js';
import { busyModel, RECIPE, rankingSet, TEXTS } from './support/ranking-task.js';
import { tinyModelFiles } from './support/tiny-model.js';

const engine = await openEngine({ threads: 1 });
const tiny = folderOf(tinyModelFiles());
const SIZE = 64;

async function trained(options = {}, set = rankingSet(SIZE)) {
  const model = await busyModel(tiny);
  const result = await trainTowers(engine, { queries: model, documents: model }, await set, { ...RECIPE, ...options });
  return { model, result, weights: [...model.parameters.values()].flatMap(({ data }) => [...data]) };
}

async function quality({ queries, documents }) {
  const encode = async (model, count, text) =>
    (await Tower.of(model, 'fp32')).encode(Array.from({ length: count }, (_, n) => text(n)));
  const gains = Array.from({ length: SIZE }, (_, n) => new Map([[n, 1]]));
  return mean(
    exactNdcg(await encode(queries, SIZE, TEXTS.query), await encode(documents, 2 * SIZE, TEXTS.passage), gains),
  );
}

it.each([
  ['adamw', [0.648458, -0.827198, -0.692426]],
  ['radam', [0.743098, -1.06231, 0.45308]],
])("%s takes the steps that PyTorch's does", (kind, expected) => {
  const optimizer = new Optimizer(kind, 0.01);
  const parameter = { shape: [1, 3], data: Float32Array.of(1, -2, 0.5) };
  for (let step = 1; step <= 12; step++) {
    const gradient = Float32Array.of(Math.sin(step), parameter.data[1], 0.01 * step);
    optimizer.update('p', parameter, gradient, { step, rate: 0.1, clip: 1 });
  }
  expect([...parameter.data]).toEqual(expected.map((value) => expect.closeTo(value, 4)));
});

it('warms up, and then decays in a line or along a cosine', () => {
  const rates = (decay) =>
    [0, 0.1, 0.2, 0.4, 0.6, 1].map((at) => +rateAt(at, { learningRate: 2, warmUp: 0.2, decay }).toFixed(3));
  expect(rates('linear')).toEqual([0, 1, 2, 1.5, 1, 0]);
  expect(rates('cosine')).toEqual([0, 1, 2, 1.707, 1, 0]);
});

it('clips the whole gradient to a length', async () => {
  const parameters = new Map([['x', { shape: [2], data: new Float32Array(2) }]]);
  const objective = {
    size: 1,
    compute: ({ x }) => ({ loss: tf.sum(tf.mul(x, tf.tensor([30, 40]))) }),
    step: async ({ backward }) => ({ examples: 1, tokens: 1, loss: (await backward({})).loss.data[0] }),
  };
  // RAdam's first step is the gradient times the rate, which half-way through a linear decay is 1.
  await optimize(engine, parameters, objective, {
    ...RECIPE,
    optimizer: 'radam',
    learningRate: 2,
    warmUp: 0,
    epochs: 1,
    clip: 5,
    pace: () => 1,
  });
  expect([...parameters.get('x').data]).toEqual([-3, -4]);
});

it('takes every example once in each epoch', async () => {
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 50 }), fc.nat(), fc.nat(5), (size, seed, epoch) => {
      const order = epochOrder(size, seed);
      expect(Array.from({ length: size }, (_, n) => order(epoch * size + n)).sort((a, b) => a - b)).toEqual([
        ...Array(size).keys(),
      ]);
    }),
    { seed: 1 },
  );
});

describe('training towers', () => {
  it.each([{}, { loss: 'sigmoid', optimizer: 'radam', decay: 'cosine', learningRate: 0.02 }])(
    'learns to rank with %o',
    async (options) => {
      const untrained = await busyModel(tiny);
      const { model } = await trained({ ...options, epochs: 40 });
      expect(await quality({ queries: untrained, documents: untrained })).toBeLessThan(0.15);
      expect(await quality({ queries: model, documents: model })).toBeGreaterThan(0.7);
    },
  );

  it('trains two towers apart, with their gates, segments and pooling, and leaves the vocabulary alone', async () => {
    const [queries, documents, start] = await Promise.all([0, 1, 2].map(() => busyModel(tiny)));
    await trainTowers(engine, { queries, documents }, await rankingSet(SIZE), { ...RECIPE, epochs: 30 });
    expect(await quality({ queries, documents })).toBeGreaterThan(0.7);
    const versions = (name) =>
      new Set([queries, documents, start].map(({ parameters }) => parameters.get(name).data.join())).size;
    const names = [
      'encoder.layer.1.attention.self.gate',
      'embeddings.segment_embeddings.weight',
      'pooler.power',
      'embeddings.word_embeddings.weight',
    ];
    expect(names.map(versions)).toEqual([3, 3, 3, 1]);
  });

  it('repeats itself for a seed, and resumes to the very same weights', async () => {
    const options = { dropout: 0.1, seed: 7 };
    const whole = await trained(options);
    expect((await trained({ ...options, seed: 8 })).weights).not.toEqual(whole.weights);

    const checkpoint = { file: freshPath(), key: 'a' };
    const controller = new AbortController();
    const onProgress = ({ done }) => done > 40 && controller.abort();
    await expect(trained({ ...options, checkpoint, onProgress, signal: controller.signal })).rejects.toThrow(/abort/);
    const resumed = await trained({ ...options, checkpoint });
    expect(resumed.result.tokens).toBeLessThan(0.8 * whole.result.tokens);
    expect(resumed.weights).toEqual(whole.weights);
    expect((await trained({ ...options, checkpoint: { ...checkpoint, key: 'b' } })).result.tokens).toBe(
      whole.result.tokens,
    );
  });

  it('ends its schedule when time is up, and reports its loss and the time left', async () => {
    const seen = [];
    const { result } = await trained({ epochs: 1e9, seconds: 1, onProgress: (progress) => seen.push(progress) });
    expect(result.progress).toBe(1);
    expect(seen.at(-1)).toEqual({ stage: 'training', done: 100, total: 100, loss: expect.any(Number), secondsLeft: 0 });
  });

  it('stops at a loss that is not finite', async () => {
    await expect(trained({ learningRate: 1e30 })).rejects.toThrow(/the loss is not finite at step \d+.*learning rate/);
  });

  it('stops when the vectors have collapsed', async () => {
    const same = tripleSet(
      Array.from({ length: SIZE }, (_, n) => [n, n, SIZE + n]),
      { ...TEXTS, query: () => TEXTS.query(0) },
    );
    await expect(trained({ epochs: 20 }, same)).rejects.toThrow(/collapsed to one point/);
  });
});

it("never makes a negative of a query's known positives or their duplicates, whoever drew them", async () => {
  const candidate = fc
    .record({ group: fc.nat(5), passage: fc.nat(2) })
    .map(({ group, passage }) => ({ group, key: `${group} ${passage}` }));
  const draw = fc
    .record({
      positives: fc.array(candidate, { minLength: 1, maxLength: 3 }),
      negatives: fc.array(candidate, { maxLength: 3 }),
      undrawn: fc.nat(5),
    })
    .map((parts) => ({
      ...parts,
      gains: new Map([parts.undrawn, ...parts.positives.map(({ group }) => group)].map((group) => [group, 1 + group])),
    }));
  await fc.assert(
    fc.property(fc.array(draw, { minLength: 1, maxLength: 6 }), (draws) => {
      const batch = new RankingBatch({ queries: 8, documents: 20 });
      const groups = [];
      for (const one of draws) {
        for (const fresh of batch.unseated(one)) groups[batch.seat(fresh)] = fresh.group;
        batch.draws.push(one);
      }
      const { targets, negatives } = batch.labels();
      expect(targets.data.reduce((a, b) => a + b)).toBeCloseTo(1, 5);
      for (const [at, negative] of negatives.data.entries()) {
        const relevant = draws[Math.floor(at / 20)]?.gains.has(groups[at % 20]);
        expect(negative).toBe(relevant === false && at % 20 < groups.length ? 1 : 0);
        if (!relevant) expect(targets.data[at]).toBe(0);
      }
    }),
    { seed: 1 },
  );
});

it('holds out a tenth of the queries twice over, by their words alone', () => {
  const slices = Array.from({ length: 5000 }, (_, n) => sliceOf(`café no ${n}`));
  for (const slice of ['choosing', 'confirming'])
    expect(slices.filter((name) => name === slice).length / 5000).toBeCloseTo(0.1, 1.5);
  expect(Array.from({ length: 5000 }, (_, n) => sliceOf(` ${n},  CAFE No?`))).toEqual(slices);
});

it('takes a sure loss for harm, and a large one even if few queries show it', () => {
  const harm = (lost, of, by = 1) =>
    isHarm(
      Array(of).fill(1),
      Array.from({ length: of }, (_, n) => (n < lost ? 1 - by : 1)),
    );
  expect([harm(1, 1), harm(2, 10), harm(30, 300, 0.2)]).toEqual([true, true, true]);
  expect([harm(0, 5), harm(1, 30), harm(300, 300, 0.005)]).toEqual([false, false, false]);
});
