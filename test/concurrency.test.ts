import { once } from 'node:events';
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, it, vi } from 'vitest';
import { withWriteLock } from '../dist/index/lock.js';
import { COMMAND, filled, folderOf, freshPath, ids, KEYWORD, open, scores, script, start } from './support/helpers.js';
import { randomDocuments } from './support/random.js';
import { tinyModelFiles } from './support/tiny-model.js';

const tiny = { model: folderOf(tinyModelFiles()) };

/** Rewrites twenty documents together, over and over, each time with the next version. */
const rewriter = (folder: string, rounds: number) =>
  script(`
    const collection = await Collection.open(${JSON.stringify(folder)});
    for (let version = 1; version <= ${rounds}; version++) {
      await collection.add(Array.from({ length: 20 }, (_, id) => ({ id: 'v' + id, text: 'w199 w' + (version % 100), version })));
      if (version === 1) console.log('started');
    }`);

it('shows a reader only whole commits of another process', async () => {
  const folder = freshPath();
  const reader = await open(tiny, folder);
  const { child, done } = rewriter(folder, 150);
  await once(child.stdout, 'data');
  const seen = new Set();
  while (child.exitCode === null) {
    const { hits } = await reader.search('w199', { k: 100 });
    expect(hits.map(({ document }) => document.version)).toEqual(Array(20).fill(hits[0].document.version));
    seen.add(hits[0].document.version);
  }
  expect(await done).toMatchObject({ code: 0, stderr: '' });
  expect(seen.size).toBeGreaterThan(5);
});

it('backs up one commit of an index that is being written', async () => {
  const folder = freshPath();
  const collection = await filled(randomDocuments(3000), tiny, folder);
  const { child, done } = rewriter(folder, 1e6);
  await once(child.stdout, 'data');
  const out = freshPath();
  await collection.backup(out).finally(() => child.kill());
  await done;
  const copy = await open({ create: false }, out);
  expect((await copy.check()).documents).toBe(3020);
  const { facets } = await copy.search('w199', { mode: 'keyword', facets: ['version'] });
  expect(facets.version.map(({ count }) => count)).toEqual([20]);
  await expect(collection.backup(out)).rejects.toThrow(/not empty/);
});

it('makes a second writer wait, or tells it why not', async () => {
  const folder = freshPath();
  const [patient, hasty] = [await open(KEYWORD, folder), await open({ lockTimeout: 50 }, folder)];
  const [waiting] = await withWriteLock(folder, { timeout: 0 }, async () => {
    const adding = patient.add([{ id: 'a', text: 'tent' }]);
    await expect(hasty.delete('a')).rejects.toMatchObject({ code: 'INDEX_LOCKED' });
    expect(await ids(hasty, 'tent')).toEqual([]);
    return [adding];
  });
  await waiting;
  expect(await ids(hasty, 'tent')).toEqual(['a']);
});

it('gives one document when two handles upsert one new id', async () => {
  const folder = freshPath();
  const [a, b] = await Promise.all([open(tiny, folder), open(tiny, folder)]);
  await Promise.all([a.add([{ id: 'x', text: 'w1' }]), b.add([{ id: 'x', text: 'w2' }])]);
  expect(await ids(a, 'w1 w2')).toEqual(['x']);
  expect(await scores(b, 'w1 w2')).toEqual(await scores(a, 'w1 w2'));
});

it('keeps an index that another process has open when its creator fails', async () => {
  const folder = freshPath();
  const creator = start(process.execPath, [COMMAND, 'index', '-', '--index', folder, '--model', 'none']);
  await vi.waitUntil(() => existsSync(join(folder, 'index.sqlite')), { timeout: 30_000 });
  const other = await open({}, folder);
  creator.child.stdin.end('{broken');
  expect((await creator.done).code).toBe(1);
  await other.add([{ id: 'a', text: 'tent' }]);
  expect(await ids(await open({ create: false }, folder), 'tent')).toEqual(['a']);
});

it('refuses a write to an index that was replaced under it', async () => {
  const folder = freshPath();
  const stale = await filled([{ id: 'old', text: 'tent' }], KEYWORD, folder);
  renameSync(folder, freshPath());
  await filled([{ id: 'new', text: 'tent' }], KEYWORD, folder);
  await expect(stale.add([{ id: 'lost', text: 'tent' }])).rejects.toThrow(/removed or replaced/);
});

it('lets a queued write be aborted, and keeps the rest in order', async () => {
  const collection = await open(KEYWORD);
  let release;
  async function* slow() {
    yield await new Promise((resolve) => {
      release = () => resolve({ id: 'a', text: 'first' });
    });
  }
  const first = collection.add(slow());
  await expect(collection.add([{ id: 'b' }], { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({
    name: 'TimeoutError',
  });
  const last = collection.add([{ id: 'a', text: 'last' }]);
  release();
  await Promise.all([first, last]);
  expect([await collection.get('a'), await collection.get('b')]).toEqual([{ id: 'a', text: 'last' }, undefined]);
});

it('answers searches all through a bulk add', async () => {
  const collection = await filled([{ id: 'first', text: 'w1 zebra' }], tiny);
  let finished = false;
  const adding = collection.add(randomDocuments(20_000)).finally(() => {
    finished = true;
  });
  const sizes = new Set();
  while (!finished) {
    expect(await ids(collection, '"zebra"')).toEqual(['first']);
    sizes.add((await collection.info()).documents);
    await setTimeout(5);
  }
  await adding;
  expect(sizes.size).toBeGreaterThan(3);
});

it('lets a script that forgets close() exit', async () => {
  const { done } = script(`
    const collection = await Collection.open(${JSON.stringify(freshPath())});
    await collection.add(Array.from({ length: 300 }, (_, id) => ({ id, text: 'a tent for ' + id + ' people' })));
    console.log((await collection.search('tent')).hits.length);`);
  expect(await done).toMatchObject({ code: 0, stdout: '10\n', stderr: '' });
});

it('lets a script exit in the middle of encoding, without a crash', async () => {
  const { done } = script(`
    const collection = await Collection.open(${JSON.stringify(freshPath())});
    const documents = Array.from({ length: 3000 }, (_, id) => ({ id, text: 'a tent for many people '.repeat(20) }));
    await collection.add(documents, { onProgress: ({ stage }) => stage === 'indexing' && setTimeout(() => process.exit(3), 1200) });`);
  expect(await done).toMatchObject({ code: 3, signal: null, stderr: '' });
});
