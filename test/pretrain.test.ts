import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { pretrainModel } from '../dist/src/index.js';
import { openCheckpoint } from '../dist/src/model/checkpoint.js';
import { MLM_HEAD } from '../dist/src/model/heads.js';
import { loadModel } from '../dist/src/model/save.js';
import { Generator } from '../dist/src/queries/generator.js';
import { gatherLog } from '../dist/src/queries/log.js';
import { extended, hidden } from '../dist/src/queries/noise.js';
import { anchored, detectionCourse, maskedCourse } from '../dist/src/queries/objectives.js';
import { openEngine } from '../dist/src/runtime/engine.js';
import { loadFeaturizer } from '../dist/src/runtime/tower.js';
import { PieceTokenizer } from '../dist/src/text/pieces.js';
import { learnTokenizer } from '../dist/src/text/wordpiece.js';
import { newLinear } from '../dist/src/training/initial.js';
import { withGradients } from '../dist/src/training/loop.js';
import { SpanObjective } from '../dist/src/training/spans.js';
import { cli, fileOf, folderOf, freshPath } from './support/helpers.js';
import { seeded } from './support/random.js';
import { BRISK, shopModel, shopQueries } from './support/shop-talk.js';
import { tinyModelFiles } from './support/tiny-model.js';
import { model as maskless } from './support/training.js';

const engine = await openEngine({ threads: 1 });
const texts = [...new Set(shopQueries(600).map(({ text }) => text))];
let first;
let mlm;
let featurizer;
beforeAll(async () => {
  first = await shopModel({ steps: 800, epochs: 200, learningRate: 0.005, optimizer: 'adamw', vocabulary: 400 });
  mlm = await loadModel(await openCheckpoint(first.out), 0, MLM_HEAD);
  featurizer = await loadFeaturizer(mlm);
});

describe('noise', () => {
  const random = seeded(1);
  const query = [10, 11, 12];

  it("gives each of ETC's n + 1 gaps a mask 15% of the time, and keeps every piece", () => {
    const gaps = [0, 0, 0, 0];
    for (let i = 0; i < 20_000; i++) {
      const { pieces, holes } = extended(query, 0, random);
      if (i < 100) expect(pieces.filter(Boolean)).toEqual(query);
      for (const [n, { at }] of holes.entries()) gaps[at - n] += Number(pieces[at] === 0) / 20_000;
    }
    for (const share of gaps) expect(Math.abs(share - 0.15)).toBeLessThan(0.01);
  });

  it('hides at least one piece for a language model', () => {
    for (let i = 0; i < 100; i++) {
      const { pieces, holes } = hidden(query, 0, random, true);
      expect(holes.length).toBeGreaterThan(0);
      expect(pieces.map((piece, at) => piece || holes.find((hole) => hole.at === at).was)).toEqual(query);
    }
  });

  it.each(['etc', 'electra'])("marks just the pieces that %s's generator brought in", async (objective) => {
    const course = detectionCourse({ texts, featurizer, typos: 0 }, objective, new Generator(engine, mlm, featurizer));
    const lessons = texts.map((_, n) => course.draw(n, random));
    await course.complete(lessons, random);
    let foreign = 0;
    for (const { text, features, marks } of lessons) {
      const own = featurizer.tokenizer.pieces(text).ids;
      const [read, labels] = [
        marks.foreign.map(({ from }) => features.ids[from]),
        marks.foreign.map(({ target }) => target[0]),
      ];
      if (objective === 'etc') expect(read.filter((_, i) => !labels[i])).toEqual(own);
      else expect(labels).toEqual(read.map((piece, i) => Number(piece !== own[i])));
      expect(new Set(features.weights)).toEqual(new Set([1]));
      foreign += labels.filter(Boolean).length;
    }
    expect(foreign).toBeGreaterThan(30);
  });
});

it('learns a vocabulary that folds case, accents and width, and has common words whole', () => {
  const { json, pieces } = learnTokenizer([...Array(5).fill('Café crème'), 'cafés', '北京'], 1000);
  const tokenizer = new PieceTokenizer(json);
  const names = [...tokenizer.vocabulary()].sort(([, a], [, b]) => a - b).map(([piece]) => piece);
  const cut = (text) => tokenizer.pieces(text).ids.map((id) => names[id]);
  expect(names).toHaveLength(pieces);
  expect(cut('ＣＡＦＥ cremes 北京 zz')).toEqual(['cafe', 'creme', '##s', '北', '京', 'z', '##z']);
  expect(learnTokenizer(texts, 120).pieces).toBe(120);
});

it('samples fills from what the language model has learned', async () => {
  const { tokenizer } = featurizer;
  const [north, peak, kettle] = tokenizer.pieces('north peak kettle').ids;
  const holed = (pieces) =>
    Array.from({ length: 200 }, () => ({ pieces: [...pieces], holes: [{ at: pieces.indexOf(tokenizer.mask) }] }));
  const [sure, free] = [holed([north, tokenizer.mask, kettle]), holed([north, peak, tokenizer.mask])];
  await new Generator(engine, mlm, featurizer).fill([...sure, ...free], seeded(2));
  expect(sure.filter(({ pieces }) => pieces[1] === peak).length).toBeGreaterThan(140);
  expect(new Set(free.map(({ pieces }) => pieces[2])).size).toBeGreaterThan(4);
});

it.each(['mlm', 'etc'])('has the gradients that finite differences give for %s with an anchor', async (objective) => {
  const material = { texts: texts.slice(0, 8), featurizer, typos: 0.5 };
  const plain =
    objective === 'mlm'
      ? maskedCourse(material)
      : detectionCourse(material, 'etc', new Generator(engine, mlm, featurizer));
  const course = anchored(plain, mlm, async () => new Float32Array(32).fill(32 ** -0.5));
  const task = new SpanObjective(course, mlm.architecture, { batchSize: 16, dropout: 0.1 });
  const parameters = Object.fromEntries(
    structuredClone([...mlm.parameters, ...newLinear('classifier', 1, 32, seeded(1))]),
  );
  const names = [
    'embeddings.word_embeddings.weight',
    'encoder.layer.1.output.dense.weight',
    objective === 'mlm' ? 'cls.predictions.bias' : 'classifier.weight',
  ];
  const program = engine.compile(withGradients((inputs) => task.compute(inputs), names));
  let feeds;
  await task.step({
    example: (n) => n,
    random: seeded(5),
    backward: (given) => {
      feeds = { ...parameters, ...given };
      return program.run(feeds);
    },
  });
  for (const name of names) {
    const { data } = parameters[name];
    const gradient = (await program.run(feeds))[`gradient:${name}`].data;
    const [origin, length] = [data.slice(), Math.hypot(...gradient)];
    const lossAt = async (distance) => {
      data.set(origin.map((value, i) => value + (distance * gradient[i]) / length));
      return (await program.run(feeds)).loss.data[0];
    };
    expect(((await lossAt(0.003)) - (await lossAt(-0.003))) / 0.006 / length, name).toBeCloseTo(1, 1);
    data.set(origin);
  }
});

describe('pretrainModel', () => {
  it('trains a discriminator that does better than guessing, and saves only a model', async () => {
    const out = freshPath();
    const options = { ...BRISK, optimizer: 'adamw', batchSize: 32, steps: 200, epochs: 100 };
    const { stages } = await pretrainModel({ queries: texts, out, model: first.out, generator: first.out, ...options });
    expect(stages).toMatchObject([{ objective: 'etc', steps: 200 }]);
    // About 16% of the pieces are inserted, and a constant guess at that has a loss of 0.44.
    expect(stages[0].loss).toBeLessThan(0.36);
    expect(readdirSync(out).filter((name) => name.endsWith('safetensors'))).toEqual(['model.safetensors']);
  });

  it('runs both stages from the command, and resumes to the same weights if it is stopped', async () => {
    const [whole, resumed] = [freshPath(), freshPath()];
    const flags = [
      '--model',
      first.out,
      '--objective',
      'electra',
      '--steps',
      '30',
      '--batch-size',
      '16',
      '--threads',
      '1',
    ];
    const { stdout } = await cli([
      'pretrain',
      '--queries',
      fileOf('log.txt', texts.join('\n')),
      '--out',
      whole,
      ...flags,
    ]);
    expect(stdout).toMatch(/^mlm +30 steps.*\nelectra +30 steps.*\n.*pre-trained on \d+ distinct queries/);

    const options = {
      queries: texts,
      out: resumed,
      model: first.out,
      objective: 'electra',
      steps: 30,
      batchSize: 16,
      threads: 1,
    };
    const stop = new AbortController();
    let steps = 0;
    await expect(
      pretrainModel({ ...options, signal: stop.signal, onProgress: () => ++steps === 40 && stop.abort() }),
    ).rejects.toThrow();
    expect(existsSync(resumed)).toBe(false);
    expect((await pretrainModel(options)).stages[0].loss).toBeCloseTo(Number(/loss ([\d.]+)/.exec(stdout)[1]), 2);
    const [a, b] = [whole, resumed].map((folder) => readFileSync(join(folder, 'model.safetensors')));
    expect(a.equals(b)).toBe(true);
  });

  it.each([
    [() => ({ queries: ['', '  '] }), /the log has no queries/],
    [() => ({ queries: ['a', 7] }), /query 2 is neither/],
    [() => ({ generator: folderOf(tinyModelFiles()) }), /its vocabulary \(204 pieces\) is not that of the model/],
    [() => ({ model: maskless, generator: maskless }), /no masked language model head/],
    [() => ({ model: maskless }), /no \[MASK\] token/],
    [() => ({ vocabulary: 200 }), /from scratch/],
    [() => ({ layers: 3 }), /only 2 layers/],
  ])('refuses bad input, and leaves nothing behind: %#', async (options, message) => {
    const out = freshPath();
    await expect(pretrainModel({ queries: texts, model: first.out, out, ...options() })).rejects.toThrow(message);
    expect([out, `${out}.partial`].some(existsSync)).toBe(false);
  });

  it('counts a common query more often, but not in proportion', async () => {
    const { texts, input } = await gatherLog(
      ['Tent', { query: 'tent ', count: 999 }, 'stove', { query: 'pan', count: 0 }],
      {},
    );
    expect(texts).toEqual(['Tent', 'Tent', 'Tent', 'Tent', 'stove']);
    expect(input).toEqual({ rows: 4, queries: 2, unusable: 1, overLimit: 0 });
  });
});
