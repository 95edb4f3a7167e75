import { cpSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { survivesFullDisk } from './support/full-disk.js';
import {
  COMMAND,
  cli,
  fileOf,
  filled,
  folderOf,
  freshPath,
  ids,
  jsonLines,
  open,
  project,
  scores,
  start,
} from './support/helpers.js';
import { randomDocuments, randomText, seeded } from './support/random.js';
import { tinyModelFiles } from './support/tiny-model.js';

const tiny = { model: folderOf(tinyModelFiles()) };

describe('an interrupted write', () => {
  const random = seeded(9);
  const documents = Array.from({ length: 60 }, (_, i) => ({ id: `d${i}`, text: randomText(random, 15_000) }));
  const input = fileOf('long.jsonl', jsonLines(documents));
  const options = { ...tiny, passages: 40 };
  const ranking = (collection) => scores(collection, 'w150 w3', { mode: 'semantic', k: 100 });
  let clean;
  beforeAll(async () => {
    clean = await ranking(await filled(documents, options));
  });

  it.each([
    ['SIGKILL', { signal: 'SIGKILL' }],
    ['SIGINT', { code: 130, stderr: expect.stringMatching(/stopped, with nothing lost[^\n]*\n$/) }],
  ])('resumes after %s, and ends as a clean build does', async (signal, ending) => {
    const folder = freshPath();
    const watcher = await open(options, folder);
    const { child, done } = start(process.execPath, [COMMAND, 'index', input, '--index', folder]);
    await vi.waitUntil(async () => (await watcher.info()).documents > 0, { timeout: 60_000, interval: 5 });
    child.kill(signal);
    expect(await done).toMatchObject(ending);
    const { documents: kept } = await watcher.info();
    expect(kept).toBeLessThan(60);
    expect(JSON.parse((await cli(['index', input, '--index', folder, '--json'])).stdout)).toMatchObject({
      unchanged: kept,
      added: 60 - kept,
    });
    expect(await ranking(watcher)).toEqual(clean);
  });

  it('stops on an AbortSignal, and leaves the collection usable', async () => {
    const collection = await open(options);
    const controller = new AbortController();
    const onProgress = ({ stage, done }) => stage === 'indexing' && done > 0 && controller.abort();
    await expect(collection.add(documents, { signal: controller.signal, onProgress })).rejects.toMatchObject({
      name: 'AbortError',
    });
    expect((await collection.add(documents)).unchanged).toBeGreaterThan(0);
    expect(await ranking(collection)).toEqual(clean);
  });

  it('stops even while its input is silent', async () => {
    const silent = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
    await expect((await open(tiny)).add(silent, { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({
      name: 'TimeoutError',
    });
  });

  it.skipIf(process.platform === 'win32')('loses nothing when files can grow no more', () =>
    survivesFullDisk(freshPath(), 'ulimit -f 6000'),
  );
});

describe('damage', () => {
  const original = freshPath();
  let expected;
  beforeAll(async () => {
    const collection = await filled(randomDocuments(3000), tiny, original);
    expected = await ids(collection, 'w5 w60');
    await collection.close();
  });
  const copy = () => {
    const folder = freshPath();
    cpSync(original, folder, { recursive: true });
    return folder;
  };
  const graphIn = (folder) =>
    join(
      folder,
      readdirSync(folder).find((file) => file.endsWith('.hnsw')),
    );
  const flip = (path, at) =>
    writeFileSync(
      path,
      readFileSync(path).map((byte, i) => (i === at ? byte ^ 0x10 : byte)),
    );
  const sql = (folder, source) => new Database(join(folder, 'index.sqlite')).exec(source).close();

  it.each([
    ['missing', (path) => rmSync(path)],
    ['cut short', (path) => truncateSync(path, 1000)],
    ['one bit out', (path) => flip(path, 5000)],
  ])('to the graph (%s) changes no result, and check mends it', async (_, damage) => {
    const folder = copy();
    damage(graphIn(folder));
    const collection = await open({}, folder);
    expect(await ids(collection, 'w5 w60')).toEqual(expected);
    expect((await collection.check()).graph).toBe('rebuilt');
    expect((await (await open({}, folder)).check()).graph).toBe('ok');
  });

  it('to the graph is mended by the next write', async () => {
    const folder = copy();
    rmSync(graphIn(folder));
    const collection = await filled([], {}, folder);
    expect((await collection.check()).graph).toBe('ok');
  });

  it('is not done by a small write, which leaves the graph file stale and is found all the same', async () => {
    const folder = copy();
    const before = [graphIn(folder), statSync(graphIn(folder)).mtimeMs];
    await filled([{ id: 'new', text: 'w190 w191 w192' }], {}, folder);
    expect([graphIn(folder), statSync(graphIn(folder)).mtimeMs]).toEqual(before);
    expect((await ids(await open({}, folder), 'w190 w191 w192', { mode: 'semantic' }))[0]).toBe('new');
  });

  it.each([
    ['emptied', (path) => truncateSync(path, 0)],
    ['cut in half', (path) => truncateSync(path, statSync(path).size / 2)],
    ['overwritten', (path) => writeFileSync(path, 'not a database '.repeat(500))],
    ['removed', (path) => rmSync(path)],
  ])('to the store (%s) is reported, not papered over', async (_, damage) => {
    const folder = copy();
    damage(join(folder, 'index.sqlite'));
    await expect(open({}, folder)).rejects.toMatchObject({ code: 'INDEX_DAMAGED' });
  });

  it.each([
    "UPDATE documents SET body = replace(body, 'w', 'x') WHERE doc = 7",
    "UPDATE documents SET id = 'other' WHERE doc = 7",
    "UPDATE documents SET lengths = '[]' WHERE doc = 7",
    'DELETE FROM documents WHERE doc = 7',
    "UPDATE postings SET positions = zeroblob(length(positions)) WHERE term = 'w9'",
    "DELETE FROM postings WHERE term = 'w9'",
    "DELETE FROM words WHERE word = 'w9'",
    'DELETE FROM identifiers WHERE doc = 7',
    'UPDATE vectors SET block = zeroblob(length(block))',
    'DELETE FROM vectors',
    "UPDATE snapshot SET documents = 2 WHERE term = 'w0'",
  ])('is found by check: %s', async (statement) => {
    const folder = copy();
    sql(folder, statement);
    const collection = await open({}, folder);
    await expect(collection.check()).rejects.toMatchObject({ code: 'INDEX_DAMAGED' });
    await expect(collection.backup(freshPath())).rejects.toMatchObject({ code: 'INDEX_DAMAGED' });
  });

  it('is mended by refresh only if every document is there', async () => {
    const [mendable, lost] = [copy(), copy()];
    sql(mendable, "DELETE FROM postings WHERE term = 'w5'; DELETE FROM vectors");
    sql(lost, 'DELETE FROM documents WHERE doc = 7');
    const collection = await open({}, mendable);
    await collection.refresh();
    expect(await ids(collection, 'w5 w60')).toEqual(expected);
    await expect((await open({}, lost)).refresh()).rejects.toThrow(/documents are missing/);
  });

  it('is not risked on a newer format', async () => {
    const folder = copy();
    const running = await open({}, folder);
    sql(folder, 'PRAGMA user_version = 3');
    await expect(running.delete('d1')).rejects.toMatchObject({ code: 'INDEX_TOO_NEW' });
    await expect(open({}, folder)).rejects.toThrow(/has format 3.*Upgrade/);
  });
});

it('opens an index of format 1 whole', async () => {
  const folder = freshPath();
  cpSync(project('test/fixtures/format-1'), folder, { recursive: true });
  const collection = await open({ create: false }, folder);
  expect(await collection.check()).toMatchObject({ documents: 27 });
  expect(await collection.get('SB-220')).toBeUndefined();
  expect((await ids(collection, 'flashlight'))[0]).toBe('HL-350');
  expect(await ids(collection, '"taped seams"', { filter: { price: { lt: 200 } } })).toEqual(['TN-201']);
  expect((await collection.info()).format).toBe(1);
  await collection.add([{ id: 'new', title: 'Kayak Paddle' }]);
  await collection.delete('HL-350');
  expect(await collection.info()).toMatchObject({ format: 2, documents: 27 });
  expect((await ids(collection, 'canoe oar', { mode: 'semantic' }))[0]).toBe('new');
});
