import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { BASE_MODEL, openCheckpoint } from '../dist/src/model/checkpoint.js';
import { bison } from '../dist/src/model/network.js';
import { parseSafetensors } from '../dist/src/model/safetensors.js';
import { FloatOperations } from '../dist/src/runtime/float-operations.js';
import { ELEMENT, OnnxGraph } from '../dist/src/runtime/onnx-graph.js';
import { Session } from '../dist/src/runtime/session.js';
import { Tower } from '../dist/src/runtime/tower.js';
import { cosine, folderOf } from './support/helpers.js';
import { seeded } from './support/random.js';
import { expectReference, plainQuery, reference } from './support/reference.js';
import { safetensors, TINY, tinyModelFiles, tinyWeights } from './support/tiny-model.js';

/** The encoder in plain loops. `logit` says what a word's weight does to q.k / sqrt(d). */
function naiveStates(
  weights,
  { ids, segments },
  logit: (plain: number, layer: number, head: number, j: number) => number,
) {
  const row = (name, i) => [
    ...weights[name].data.subarray(i * weights[name].shape[1], (i + 1) * weights[name].shape[1]),
  ];
  const plus = (...vectors) => vectors[0].map((_, i) => vectors.reduce((sum, vector) => sum + vector[i], 0));
  const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
  const linear = (x, name) =>
    [...weights[`${name}.bias`].data].map((bias, i) => bias + dot(x, row(`${name}.weight`, i)));
  const norm = (x, name) => {
    const centred = x.map((value) => value - x.reduce((a, b) => a + b) / x.length);
    const deviation = Math.sqrt(dot(centred, centred) / x.length);
    return centred.map(
      (value, i) => (value / deviation) * weights[`${name}.weight`].data[i] + weights[`${name}.bias`].data[i],
    );
  };
  const gelu = (x) => {
    let area = 0;
    for (let step = 0.5; step < 500; step++) area += Math.exp(-(((x * step) / 500) ** 2) / 2) * (x / 500);
    return x * (0.5 + area / Math.sqrt(2 * Math.PI));
  };

  let states = ids.map((id, i) => {
    const parts = [
      ['word', id],
      ['position', i],
      ['token_type', 0],
      ['segment', segments[i]],
    ];
    return norm(
      plus(...parts.map(([table, at]) => row(`embeddings.${table}_embeddings.weight`, at))),
      'embeddings.LayerNorm',
    );
  });
  const d = TINY.hidden / TINY.heads;
  for (let layer = 0; layer < TINY.layers; layer++) {
    const name = `encoder.layer.${layer}`;
    const [q, k, v] = ['query', 'key', 'value'].map((part) =>
      states.map((x) => linear(x, `${name}.attention.self.${part}`)),
    );
    states = states.map((x, i) => {
      const heads = Array.from({ length: TINY.heads }, (_, head) => {
        const of = (vector) => vector.slice(head * d, (head + 1) * d);
        const odds = k.map((key, j) => Math.exp(logit(dot(of(q[i]), of(key)) / Math.sqrt(d), layer, head, j)));
        const total = odds.reduce((a, b) => a + b);
        return plus(...v.map((value, j) => of(value).map((part) => (part * odds[j]) / total)));
      });
      const attended = norm(
        plus(x, linear(heads.flat(), `${name}.attention.output.dense`)),
        `${name}.attention.output.LayerNorm`,
      );
      const fed = linear(linear(attended, `${name}.intermediate.dense`).map(gelu), `${name}.output.dense`);
      return norm(plus(attended, fed), `${name}.output.LayerNorm`);
    });
  }
  return states;
}

const meanOf = (states) => states[0].map((_, i) => states.reduce((sum, state) => sum + state[i], 0));

describe('weighted self-attention', () => {
  const text = {
    ids: [2, 9, 40, 41, 17, 100, 3],
    segments: [0, 1, 1, 3, 5, 5, 0],
    weights: [1, 2.4, 0, 0.6, 1.7, 0.3, 1],
  };
  const w = text.weights;
  const random = seeded(7);
  const base = tinyWeights();
  base['embeddings.segment_embeddings.weight'] = {
    shape: [8, TINY.hidden],
    data: new Float32Array(8 * TINY.hidden).map(random),
  };
  const gates = [0, 1].map(() => new Float32Array(TINY.heads).map(random));
  const gated = {
    ...base,
    ...Object.fromEntries(
      gates.map((data, i) => [`encoder.layer.${i}.attention.self.gate`, { shape: [TINY.heads], data }]),
    ),
  };

  it.each([
    ["is the paper's equation at gate 1", base, 'multiply', (plain, _layer, _head, j) => w[j] * plain],
    [
      'has a gate for each layer and head',
      gated,
      'multiply',
      (plain, layer, head, j) => (1 + gates[layer][head] * (w[j] - 1)) * plain,
    ],
    [
      'has an additive form',
      gated,
      'add',
      (plain, layer, head, j) => plain + gates[layer][head] * Math.log((w[j] + 0.25) / 1.25),
    ],
  ])('%s', async (_, weights, form, logit) => {
    const checkpoint = await openCheckpoint(folderOf(tinyModelFiles(weights, { bison_weighting: form })));
    const tower = await Tower.load(checkpoint, { precision: 'fp32', gate: 1 });
    const [, vector] = await tower.encode([{ ...text, weights: w.toReversed() }, text]);
    expect(cosine(vector, meanOf(naiveStates(weights, text, logit)))).toBeGreaterThan(0.999999);
    expect(cosine(vector, meanOf(naiveStates(weights, text, (plain) => plain)))).toBeLessThan(0.9995);
  });

  it.each(['multiply', 'add'])('keeps two texts in one row apart under a block mask (%s)', async (form) => {
    const checkpoint = await openCheckpoint(folderOf(tinyModelFiles(gated, { bison_weighting: form })));
    const statesOf = async (lengths: number[], from: number) => {
      const block = lengths.flatMap((length, n) => Array(length).fill(n));
      const tokens = block.length;
      const graph = new OnnxGraph();
      const input = {
        ids: graph.input('ids', ELEMENT.Int32Array),
        types: graph.input('types', ELEMENT.Int32Array),
        segments: graph.input('segments', ELEMENT.Int32Array),
        weights: graph.input('weights', ELEMENT.Float32Array),
        positions: graph.constant(Int32Array.from(lengths.flatMap((length) => [...Array(length).keys()]))),
        mask: graph.constant(Float32Array.from(block.flatMap((i) => block.map((j) => (i === j ? 0 : -1e4)))), [
          1,
          1,
          tokens,
          tokens,
        ]),
      };
      const operations = new FloatOperations(graph, await checkpoint.parameters(0), checkpoint.architecture);
      graph.output('vectors', bison(operations, checkpoint.architecture, input));
      const part = (values) => values.slice(from, from + tokens);
      const session = await Session.create(graph.encode());
      return session.run({
        rows: 1,
        ids: Int32Array.from(part(text.ids)),
        segments: Int32Array.from(part(text.segments)),
        weights: Float32Array.from(part(w)),
      });
    };
    const apart = [...(await statesOf([3], 0)), ...(await statesOf([4], 3))];
    expect(cosine(await statesOf([3, 4], 0), apart)).toBeGreaterThan(0.999999);
  });
});

describe('the base model', () => {
  const expected = reference.models[BASE_MODEL];

  it("gives the reference library's token ids and vectors", () => expectReference(BASE_MODEL, expected));

  it('stays close to them in int8', () => expectReference(BASE_MODEL, expected, 'int8'));

  it('pools by [CLS] when its configuration says so', async () => {
    const { folder } = await openCheckpoint(BASE_MODEL);
    const files = ['config.json', 'tokenizer.json', 'model.safetensors'].map((file) => [
      file,
      readFileSync(join(folder, file)),
    ]);
    const pooling = JSON.stringify({ pooling_mode_cls_token: true, pooling_mode_mean_tokens: false });
    await expectReference(folderOf({ ...Object.fromEntries(files), '1_Pooling/config.json': pooling }), {
      ...expected,
      vectors: reference.cls,
    });
  });

  it.each(['int8', 'fp32'])(
    'gives a text the same %s vector alone, in any batch and on a worker',
    async (precision) => {
      const tower = await Tower.load(await openCheckpoint(BASE_MODEL), { precision, gate: 0.05 });
      const [shoes, ...others] = ['red shoes', 'blue whale', '$$', 'a long text '.repeat(120)].map((text) =>
        plainQuery(tower, text),
      );
      const [alone] = await tower.encode([shoes]);
      expect((await tower.encode([shoes, ...others]))[0]).toEqual(alone);
      const bulk = tower.bulk(2);
      expect((await bulk.encode([...others, ...others, ...others, shoes])).at(-1)).toEqual(alone);
      await Promise.all([bulk.close(), tower.close()]);
    },
  );

  it("turns ONNX Runtime's telemetry off", async () => {
    await expectReference(BASE_MODEL, expected, 'int8');
    expect(process.env.ORT_DISABLE_TELEMETRY).toBe('1');
  });
});

describe('checkpoints', () => {
  it('reads 16-bit weights', () => {
    const tensors = parseSafetensors(
      safetensors({
        half: { dtype: 'F16', shape: [3], data: Uint16Array.of(0x3c00, 0xc500, 0x0001) },
        brain: { dtype: 'BF16', shape: [2], data: Uint16Array.of(0x3f80, 0xc0a0) },
      }),
    );
    expect([...tensors.get('half').data]).toEqual([1, -5, 2 ** -24]);
    expect([...tensors.get('brain').data]).toEqual([1, -5]);
  });

  it.each([
    [{ 'config.json': '{"model_type":"mpnet"}' }, /type "mpnet" are not supported/],
    [{ 'config.json': tinyModelFiles(undefined, { hidden_act: 'relu' })['config.json'] }, /"hidden_act"/],
    [{ '1_Pooling/config.json': '{"pooling_mode_max_tokens":true}' }, /pooling, max_tokens,/],
    [{ 'modules.json': '[{"type":"sentence_transformers.models.Dense"}]' }, /Dense/],
    [
      { 'model.safetensors': tinyModelFiles()['model.safetensors'].subarray(0, 9000) },
      /model.safetensors: the file is damaged/,
    ],
  ])('refuses what it would get wrong (%#)', async (files, message) => {
    const load = async () =>
      Tower.load(await openCheckpoint(folderOf({ ...tinyModelFiles(), ...files })), { precision: 'int8', gate: 0 });
    await expect(load()).rejects.toThrow(message);
  });
});
