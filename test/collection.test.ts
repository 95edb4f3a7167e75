import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { withWriteLock } from '../dist/index/lock.js';
import { Collection } from '../dist/src/index.js';
import { filled, folderOf, freshPath, ids, KEYWORD, open, scores } from './support/helpers.js';
import { naiveBm25f } from './support/naive-bm25f.js';
import { randomDocuments, randomText, seeded } from './support/random.js';
import { tinyModelFiles, tinyWeights } from './support/tiny-model.js';

const tiny = { model: folderOf(tinyModelFiles()) };
const nothing = { added: 0, updated: 0, unchanged: 0, removed: 0, skipped: 0 };

describe('add, get and delete', () => {
  it('are visible as soon as they resolve', async () => {
    const collection = await filled([
      { id: 1, text: 'abc' },
      { id: 2, text: 'abc' },
      { id: 3, text: 'abcd' },
    ]);
    expect(await collection.delete(['1', 'absent'])).toEqual({ deleted: 1 });
    expect(await ids(collection, 'abc')).toEqual(['2', '3']);
    expect(
      await collection.add([
        { id: 2, text: 'xyz' },
        { id: 3, text: 'abcd' },
      ]),
    ).toEqual({ ...nothing, updated: 1, unchanged: 1 });
    expect(await ids(collection, 'abc', { mode: 'keyword' })).toEqual([]);
    expect([await collection.get(1), await collection.get('2')]).toEqual([undefined, { id: 2, text: 'xyz' }]);
  });

  it('take effect in the order of their calls', async () => {
    const collection = await open(KEYWORD);
    await Promise.all([
      collection.add(randomDocuments(500)),
      collection.delete('d1'),
      collection.add([{ id: 'd2', text: 'last' }]),
    ]);
    expect([await collection.get('d1'), await collection.get('d2')]).toEqual([undefined, { id: 'd2', text: 'last' }]);
  });

  it('need no model for unchanged text', async () => {
    const [model, folder] = [folderOf(tinyModelFiles()), freshPath()];
    const documents = randomDocuments(20);
    const before = await scores(await filled(documents, { model }, folder), 'w1');
    writeFileSync(join(model, 'config.json'), 'gone');
    const again = await open({}, folder);
    expect(await again.add(documents.with(0, { ...documents[0], lot: 9 }))).toEqual({
      ...nothing,
      updated: 1,
      unchanged: 19,
    });
    expect(await scores(await open(tiny, folder), 'w1')).toEqual(before);
  });

  it('search prose, but not dates, image links or nested values', async () => {
    const document = {
      ID: 'a',
      Title: 1984,
      tags: ['novel'],
      on: '2020-05-17',
      cover: 'https://example.org/big.jpg',
      more: { note: 'hidden' },
    };
    const collection = await filled([document], KEYWORD);
    expect((await collection.info()).fields).toEqual([
      { name: 'title', weight: 2 },
      { name: 'tags', weight: 1 },
    ]);
    await collection.refresh({ fields: ['more.note^3'] });
    expect([await ids(collection, 'hidden'), await ids(collection, 'novel')]).toEqual([['a'], []]);
  });

  it('treat reserved words as any others', async () => {
    const documents = JSON.parse(
      '[{"id":"__proto__","constructor":"__proto__ toString"},{"id":"constructor","__proto__":"valueOf"}]',
    );
    const collection = await filled(documents);
    expect((await ids(collection, 'valueOf'))[0]).toBe('constructor');
    expect(JSON.stringify(await collection.get('constructor'))).toBe(JSON.stringify(documents[1]));
    const { hits, facets } = await collection.search('toString', {
      filter: JSON.parse('{"__proto__":"valueOf"}'),
      facets: ['__proto__'],
    });
    expect(hits.map(({ id }) => id)).toEqual(['constructor']);
    expect(JSON.stringify(facets)).toBe('{"__proto__":[{"value":"valueOf","count":1}]}');
  });

  it.each([
    [{ text: 'no id' }, /document 2: there is no "id" or "_id" field/],
    [{ id: 'new' }, /document 2: the id "new" is also at document 1/],
    [{ id: ' ' }, /cannot be an id/],
    [{ id: 2 ** 60 }, /cannot be an id/],
    ['text', /is not an object/],
    [{ id: 'x', n: 1n }, /cannot be written as JSON/],
    [{ id: 'x', text: 'a'.repeat(16_000_001) }, /over the limit of 16,000,000/],
    [{ id: 'x', deep: JSON.parse(`${'['.repeat(40)}1${']'.repeat(40)}`) }, /nesting is over the limit/],
    [{ id: 'x', ...Array(2001).fill(1) }, /number of fields is over the limit/],
    [{ id: 'x', ...Array(251).fill('text') }, /searched fields is over the limit/],
  ])('change nothing if any document is bad (%#)', async (bad, message) => {
    const collection = await filled([{ id: 'old', text: 'kept' }], KEYWORD);
    const input = [{ id: 'new', text: 'fine' }, bad];
    await expect(collection.add(input)).rejects.toThrow(message);
    expect(await collection.get('new')).toBeUndefined();
    expect(await collection.add(input, { onBadRow() {} })).toEqual({ ...nothing, added: 1, skipped: 1 });
    expect((await collection.check()).documents).toBe(2);
  });

  it('are refused once the collection is closed, which waits for them', async () => {
    const folder = freshPath();
    const collection = await open(tiny, folder);
    const adding = collection.add(randomDocuments(300));
    await collection.close();
    expect((await adding).added).toBe(300);
    await expect(collection.get('d1')).rejects.toMatchObject({ code: 'CLOSED' });
    expect(readdirSync(folder).sort()).toEqual(['index.sqlite', 'write.lock']);
  });
});

describe('sync', () => {
  const documents = randomDocuments(10);

  it('removes what the input lacks', async () => {
    const collection = await filled(documents, KEYWORD);
    expect(await collection.add(documents.slice(5), { sync: true })).toEqual({ ...nothing, unchanged: 5, removed: 5 });
    expect(await collection.get('d0')).toBeUndefined();
  });

  it.each([0, 4])('needs force to keep only %s of 10', async (kept) => {
    const collection = await filled(documents, KEYWORD);
    const input = documents.slice(0, kept);
    await expect(collection.add(input, { sync: true })).rejects.toMatchObject({ code: 'SYNC_REFUSED' });
    expect((await collection.add(input, { sync: true, force: true })).removed).toBe(10 - kept);
  });

  it('removes nothing after a skipped row or a failed read', async () => {
    const collection = await filled(documents, KEYWORD);
    await collection.add([...documents.slice(1), {}], { sync: true, force: true, onBadRow() {} });
    function* failing() {
      yield* documents.slice(1);
      throw new Error('the feed broke');
    }
    await expect(collection.add(failing(), { sync: true })).rejects.toThrow('the feed broke');
    expect((await collection.info()).documents).toBe(10);
  });
});

describe('settings', () => {
  it('are stored, and a filled collection refuses others', async () => {
    const folder = freshPath();
    await (await open({ ...KEYWORD, id: 'SKU', language: 'german' }, folder)).close();
    const collection = await filled([{ sku: 'a', text: 'Häuser' }], {}, folder);
    expect(await ids(collection, 'haus')).toEqual(['a']);
    await expect(open({ language: 'french' }, folder)).rejects.toThrow(
      /built with language "german".*refresh --language/,
    );
    await expect(open(tiny, folder)).rejects.toMatchObject({ code: 'SETTINGS_CONFLICT' });
  });

  it('can forbid creating', async () => {
    const folder = freshPath();
    await expect(Collection.open(folder, { create: false })).rejects.toMatchObject({ code: 'INDEX_NOT_FOUND' });
    expect(existsSync(folder)).toBe(false);
  });

  it('refuse other weights of the same name and size, until a refresh', async () => {
    const [model, folder] = [folderOf(tinyModelFiles()), freshPath()];
    await filled(randomDocuments(5), { model }, folder);
    cpSync(folderOf(tinyModelFiles(tinyWeights(2))), model, { recursive: true });
    const collection = await open({}, folder);
    await expect(collection.search('w1')).rejects.toThrow(/made by other weights.*refresh --model/);
    await expect(collection.add([{ id: 'x', text: 'w1' }])).rejects.toMatchObject({ code: 'MODEL_MISMATCH' });
    await collection.refresh();
    expect(await ids(collection, 'w1')).toHaveLength(5);
  });
});

describe('the statistics snapshot', () => {
  it('is retaken each time a small collection doubles', async () => {
    const collection = await open(tiny);
    const documents = randomDocuments(20);
    for (const document of documents.slice(0, 16)) await collection.add([document]);
    expect(await scores(collection, 'w1 w9')).toEqual(
      await scores(await filled(documents.slice(0, 16), tiny), 'w1 w9'),
    );
    await collection.add(documents.slice(16));
    expect((await collection.info()).snapshot).toEqual({ documents: 16, drift: 0.25 });
  });
});

describe('a long life', () => {
  it.each([1, 2, 3])(
    'of random operations agrees with a simple model, and after refresh with a fresh build (seed %s)',
    async (seed) => {
      const random = seeded(seed);
      const pick = (n: number) => Math.floor(random() * n);
      const folder = freshPath();
      const model = new Map();
      let collection = await open(tiny, folder);
      const reader = await open({}, folder);
      for (let step = 0; step < 120; step++) {
        const some = [...new Set(Array.from({ length: 1 + pick(8) }, () => `d${pick(40)}`))];
        const action = pick(20);
        if (action < 12) {
          const documents = some.map((id) => ({
            id,
            title: randomText(random, pick(3)),
            text: randomText(random, pick(10) ? pick(9) : 300),
            lot: pick(3),
          }));
          await collection.add(documents);
          for (const document of documents) model.set(document.id, document);
        } else if (action < 18) {
          expect((await collection.delete(some)).deleted).toBe(some.filter((id) => model.delete(id)).length);
        } else if (action < 19) {
          await collection.close();
          collection = await open({}, folder);
        } else await collection.refresh();

        const query = randomText(random, 2);
        const expected = naiveBm25f([...model.values()], { title: 2, text: 1 }, query).map(([id, score]) => [
          id,
          expect.closeTo(score, 4),
        ]);
        for (const handle of [collection, reader]) {
          expect(new Map(await scores(handle, query, { mode: 'keyword', k: 50 }))).toEqual(new Map(expected));
          const { hits } = await handle.search(query, { k: 50, filter: { lot: { lt: 2 } } });
          expect(new Map(hits.map(({ id, document }) => [id, document]))).toEqual(
            new Map([...model].filter(([, { lot }]) => lot < 2)),
          );
        }
      }
      expect((await collection.check()).documents).toBe(model.size);
      await collection.refresh();
      expect(await scores(reader, 'w0 w5', { k: 50 })).toEqual(
        await scores(await filled(model.values(), tiny), 'w0 w5', { k: 50 }),
      );
    },
  );

  it('of rewrites keeps disk use and the number of vectors bounded', async () => {
    const folder = freshPath();
    const size = async () => {
      const collection = await open({}, folder);
      const info = await collection.info();
      await collection.close();
      return info;
    };
    await (await filled(randomDocuments(100), tiny, folder)).close();
    const first = await size();
    const collection = await open({}, folder);
    for (let round = 2; round <= 50; round++) await collection.add(randomDocuments(100, round));
    await collection.close();
    const last = await size();
    expect(last.vectors).toBeLessThanOrEqual(200);
    expect(last.bytes).toBeLessThan(2 * first.bytes);
  });
});

describe('refresh', () => {
  it('adds, changes and drops the model', async () => {
    const documents = randomDocuments(50);
    const collection = await filled(documents, KEYWORD);
    for (const options of [tiny, { model: folderOf(tinyModelFiles(tinyWeights(2))) }, KEYWORD]) {
      await collection.refresh(options);
      expect(await scores(collection, 'w2 w3')).toEqual(await scores(await filled(documents, options), 'w2 w3'));
      expect((await collection.check()).documents).toBe(50);
    }
  });

  it('lets others write while it encodes, and keeps what they wrote', async () => {
    const folder = freshPath();
    const collection = await filled(randomDocuments(6000), tiny, folder);
    const other = await open({ lockTimeout: 0 }, folder);
    let writes: Promise<unknown>;
    const onProgress = vi.fn(() => {
      writes ??= Promise.all([other.add([{ id: 'late', text: 'w199 w198 w197', extra: 'zebra' }]), other.delete('d0')]);
    });
    await collection.refresh({ model: folderOf(tinyModelFiles(tinyWeights(2))), onProgress });
    await writes;
    expect(onProgress.mock.calls.length).toBeGreaterThan(1);
    expect(await other.get('d0')).toBeUndefined();
    expect((await ids(other, 'zebra w199 w198 w197'))[0]).toBe('late');
    expect(await collection.check()).toMatchObject({ documents: 6000, graph: 'ok' });
  });

  it('refuses a misspelt field, and can return to the default ones', async () => {
    const collection = await filled([{ id: 'a', title: 'tent', text: 'pegs' }], { ...KEYWORD, fields: ['title'] });
    await expect(collection.refresh({ fields: ['title', 'txet'] })).rejects.toThrow(
      /no document has had a field "txet"/,
    );
    await collection.refresh({ fields: ['*'] });
    expect(await ids(collection, 'pegs')).toEqual(['a']);
  });

  it('never undoes another that ran beside it', async () => {
    const collection = await filled(randomDocuments(50), tiny);
    const results = await Promise.allSettled([
      collection.refresh({ language: 'german' }),
      collection.refresh({ passages: 1 }),
    ]);
    const { language, passageLimit } = await collection.info();
    expect([language === 'german', passageLimit === 1]).toEqual(results.map(({ status }) => status === 'fulfilled'));
    expect(results.map(({ status }) => status)).toContain('fulfilled');
  });

  it('waits for its switch longer than a write would', async () => {
    const folder = freshPath();
    const collection = await filled(randomDocuments(5), { ...KEYWORD, lockTimeout: 0 }, folder);
    const [refreshing] = await withWriteLock(folder, { timeout: 0 }, () =>
      setTimeout(100, [collection.refresh({ language: 'german' })]),
    );
    await refreshing;
    expect((await collection.info()).language).toBe('german');
  });

  it('changes nothing if it is aborted', async () => {
    const collection = await filled(randomDocuments(500), tiny);
    const before = await scores(collection, 'w1');
    const controller = new AbortController();
    const refreshing = collection.refresh({ gate: 1, signal: controller.signal, onProgress: () => controller.abort() });
    await expect(refreshing).rejects.toMatchObject({ name: 'AbortError' });
    expect(await scores(collection, 'w1')).toEqual(before);
  });
});
