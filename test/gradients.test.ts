import { describe, expect, it } from 'vitest';
import { openEngine } from '../dist/src/runtime/engine.js';
import { Tower } from '../dist/src/runtime/tower.js';
import { Contrastive } from '../dist/src/training/contrastive.js';
import { withGradients } from '../dist/src/training/loop.js';
import { randomFor } from '../dist/src/training/random.js';
import { PackedTowers } from '../dist/src/training/siamese.js';
import { lossParameters } from '../dist/src/training/towers.js';
import { cosine, folderOf } from './support/helpers.js';
import { seeded } from './support/random.js';
import { busyModel, rankingSet, TEXTS } from './support/ranking-task.js';
import { tinyModelFiles, tinyWeights } from './support/tiny-model.js';

const engine = await openEngine({ threads: 1 });
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const SIZE = 12;

/** One step on all the examples, as a function of the parameters. */
async function stepOf({
  weighting = 'multiply',
  pooling = 'mean',
  loss = 'softmax',
  chunks = 1,
  dropout = 0,
  progress = 1,
}) {
  const model = {
    ...(await busyModel(folderOf(tinyModelFiles(tinyWeights(), { bison_weighting: weighting })))),
    pooling,
  };
  const parameters = Object.fromEntries([...model.parameters, ...lossParameters({ loss })]);
  const set = await rankingSet(SIZE);
  // Room for twice the examples, so that all of them fit however they are cut.
  const options = { batchSize: 2 * SIZE, dropout, chunkTokens: 560 / chunks };
  const objective = new Contrastive(
    set,
    new PackedTowers([{ ...model, prefix: '', sides: ['queries', 'documents'] }], set.loads, options),
    loss,
  );
  const compute = (inputs) => objective.compute(inputs);
  const [forward, backward] = [
    engine.compile(compute),
    engine.compile(withGradients(compute, Object.keys(parameters))),
  ];
  const run = async () => {
    const passes = [];
    const result = await objective.step({
      example: (n) => n,
      random: randomFor(1),
      progress,
      forward: (feeds) => forward.run({ ...parameters, ...feeds }),
      backward: async (feeds) => passes[passes.push(await backward.run({ ...parameters, ...feeds })) - 1],
    });
    const gradient = (name) =>
      passes.map((pass) => pass[`gradient:${name}`].data).reduce((a, b) => a.map((x, i) => x + b[i]));
    return { ...result, passes, gradient };
  };
  return { model, parameters, run };
}

describe.each([
  {},
  { weighting: 'add', dropout: 0.2, chunks: 4 },
  // The sigmoid's shares of the negatives are not differentiated, so they must be even.
  { weighting: 'raw', pooling: 'cls', loss: 'sigmoid', progress: 0, chunks: 3 },
])('a traced step with %o', (form) => {
  it('has the gradients that finite differences give, for every parameter', async () => {
    const { parameters, run } = await stepOf(form);
    const { gradient, passes } = await run();
    expect(passes.length > 1).toBe('chunks' in form);
    const random = seeded(3);
    for (const [name, { data }] of Object.entries<any>(parameters)) {
      const analytic = gradient(name);
      const length = Math.sqrt(dot(analytic, analytic));
      // Along the gradient itself, bent at random, so that both a wrong size and a wrong direction show.
      const direction = analytic.map((value) => (length > 1e-4 ? (value / length) * 2 * random() : random() / 10));
      const origin = data.slice();
      const lossAt = async (distance) => {
        data.set(origin.map((value, i) => value + distance * direction[i]));
        return (await run()).loss;
      };
      const numeric = ((await lossAt(0.004)) - (await lossAt(-0.004))) / 0.008;
      data.set(origin);
      expect(Math.abs(numeric - dot(analytic, direction)), name).toBeLessThan(0.001 + 0.01 * Math.abs(numeric));
    }
  });

  it('gives packed texts the vectors that the inference graph gives each alone', async () => {
    const { model, run } = await stepOf({ ...form, dropout: 0, chunks: 1 });
    const [{ queries, documents }] = (await run()).passes;
    const tower = await Tower.of(model, 'fp32');
    const row = ({ data }, n) => data.subarray(32 * n, 32 * (n + 1));
    for (let n = 0; n < SIZE; n++) {
      const [query, passage] = await tower.encode([TEXTS.query(n), TEXTS.passage(n)]);
      expect(cosine(row(queries, n), query)).toBeCloseTo(1, 5);
      expect(cosine(row(documents, 2 * n), passage)).toBeCloseTo(1, 5);
    }
  });
});

it('caches gradients: a batch in chunks has the gradients of the whole', async () => {
  const { parameters, run } = await stepOf({});
  const [whole, cut] = [await run(), await (await stepOf({ chunks: 5 })).run()];
  expect([whole.examples, cut.examples, whole.passes.length]).toEqual([SIZE, SIZE, 1]);
  expect(cut.passes.length).toBeGreaterThan(2);
  for (const name of Object.keys(parameters)) {
    const expected = whole.gradient(name);
    expect(Math.max(...cut.gradient(name).map((value, i) => Math.abs(value - expected[i]))), name).toBeLessThan(1e-4);
  }
});

it('drops activations out', async () => {
  const losses = await Promise.all([0, 0.3].map(async (dropout) => (await (await stepOf({ dropout })).run()).loss));
  expect(Math.abs(losses[0] - losses[1])).toBeGreaterThan(0.05);
});

describe('the losses', () => {
  async function logits(form) {
    const { model, run } = await stepOf(form);
    const tower = await Tower.of(model, 'fp32');
    const queries = await tower.encode(Array.from({ length: SIZE }, (_, n) => TEXTS.query(n)));
    const passages = await tower.encode(Array.from({ length: 2 * SIZE }, (_, n) => TEXTS.passage(n)));
    return {
      loss: (await run()).loss,
      rows: queries.map((query) => passages.map((passage) => 20 * dot(query, passage))),
    };
  }
  const sum = (values) => values.reduce((a, b) => a + b);
  const sigmoid = (x) => 1 / (1 + Math.exp(-x));

  it('softmax is the cross entropy of each positive among all the passages', async () => {
    const { loss, rows } = await logits({});
    expect(loss).toBeCloseTo(sum(rows.map((row, n) => -Math.log(Math.exp(row[n]) / sum(row.map(Math.exp))))) / SIZE, 3);
  });

  it.each([0, 1])("sigmoid is the paper's, with negatives weighed as at progress %d", async (hardness) => {
    const { loss, rows } = await logits({ loss: 'sigmoid', progress: hardness });
    const each = rows.map((row, n) => {
      const negatives = row.toSpliced(n, 1);
      const odds = sum(negatives.map(Math.exp));
      const shares = negatives.map(
        (logit) => (1 - hardness / 2) / negatives.length + (hardness / 2) * (Math.exp(logit) / odds),
      );
      const missed = sum(negatives.map((logit, i) => -shares[i] * Math.log(1 - sigmoid(logit - 10)))) / sum(shares);
      return missed - Math.log(sigmoid(row[n] - 10));
    });
    expect(loss).toBeCloseTo(sum(each) / SIZE, 3);
  });
});
