import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { Hnsw } from '../dist/index/vectors/hnsw.js';
import { Encoder } from '../dist/src/index.js';
import { fingerprintOf, rememberedFingerprint } from '../dist/src/model/fingerprint.js';
import { Pool } from '../dist/src/runtime/pool.js';
import { all, filled, folderOf, freshPath, open, scores } from './support/helpers.js';
import { randomDocuments } from './support/random.js';
import { tinyModelFiles, tinyWeights } from './support/tiny-model.js';

const model = folderOf(tinyModelFiles());
const documents = randomDocuments(2500);
const queries = Array.from({ length: 300 }, (_, n) => `w${n % 97} w${n % 13}`);

describe('a collection with a graph', () => {
  const folder = freshPath();
  let expected;
  beforeAll(async () => {
    const collection = await filled(documents, { model }, folder);
    expected = [];
    for (const query of queries) expected.push(await scores(collection, query));
  });

  it('gives a crowd of searches what each would get alone, with workers for their queries', async () => {
    const collection = await open({ threads: 2 }, folder);
    const dispatched = vi.spyOn(Pool.prototype as any, 'dispatch');
    onTestFinished(() => dispatched.mockRestore());
    expect(await Promise.all(queries.map((query) => scores(collection, query)))).toEqual(expected);
    // Once as a query is sent, and once as its vector comes back.
    expect(dispatched.mock.calls.length).toBeGreaterThan(300);
  });

  it('keeps a run in order, and stops it at a bad query', async () => {
    const collection = await open({ threads: 2 }, folder);
    const numbered = queries.map((query, n): [string, string] => [String(n), query]);
    const run = await all(collection.run(numbered));
    expect(run.map(([id, hits]) => [id, [...hits]])).toEqual(expected.map((hits, n) => [String(n), hits]));
    await expect(all(collection.run(numbered.with(200, ['bad', 'a'.repeat(30_000)])))).rejects.toMatchObject({
      code: 'LIMIT_EXCEEDED',
    });
  });

  it('scores every vector when it is asked to be exact, and loads no graph', async () => {
    const loaded = vi.spyOn(Hnsw, 'load');
    onTestFinished(() => loaded.mockRestore());
    const collection = await open({}, folder);
    const found = await scores(collection, 'w5 w6', { mode: 'semantic', exact: true, k: 200 });
    await collection.search('w5 w6', { mode: 'keyword' });
    expect(loaded).not.toHaveBeenCalled();
    const everything = await collection.rerank(
      'w5 w6',
      documents.map(({ id }) => id),
      { model: 'towers', depth: 2500 },
    );
    expect(found.map(([, score]) => score)).toEqual(everything.slice(0, 200).map(({ score }) => score));
    await collection.search('w5 w6');
    expect(loaded).toHaveBeenCalledOnce();
  });
});

it('gives a text the same vector to the last bit, alone or in a batch, on one thread or two', async () => {
  const texts = Array.from({ length: 4 }, (_, n) => queries.slice(10 * n, 10 * n + 10).join(' '));
  const [one, two] = [await Encoder.open(model, { threads: 1 }), await Encoder.open(model, { threads: 2 })];
  const alone = await Promise.all(texts.map(async (text) => (await one.queries([text]))[0]));
  expect([await one.queries(texts), await two.queries(texts)]).toEqual([alone, alone]);
});

it('replaces a worker that has failed', async () => {
  const encoder: any = await Encoder.open(model);
  const pool = new Pool(encoder.towers.documents.graph, { threads: 1 });
  onTestFinished(() => pool.close());
  const batch = (id) => ({ rows: 1, ids: Int32Array.of(id), segments: Int32Array.of(0), weights: Float32Array.of(1) });
  await expect(pool.run(batch(1e9))).rejects.toThrow(/out of/);
  expect(await pool.run(batch(5))).toHaveLength(encoder.dimension);
});

it('does not trust a remembered fingerprint once the weights, or the note of it, have changed', async () => {
  const folder = freshPath();
  cpSync(model, folder, { recursive: true });
  const first = await rememberedFingerprint(folder, []);
  expect([await rememberedFingerprint(folder, []), await fingerprintOf(folder, [])]).toEqual([first, first]);
  const note = join(folder, 'fingerprint');
  writeFileSync(note, `x${readFileSync(note, 'utf8').slice(1)}`);
  expect(await rememberedFingerprint(folder, [])).toBe(first);
  writeFileSync(join(folder, 'model.safetensors'), tinyModelFiles(tinyWeights(2))['model.safetensors']);
  expect(await rememberedFingerprint(folder, [])).not.toBe(first);
});
