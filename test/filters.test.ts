import * as fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { filled, folderOf, freshPath, ids, KEYWORD, open } from './support/helpers.js';
import { randomDocuments, randomText, seeded } from './support/random.js';
import { tinyModelFiles } from './support/tiny-model.js';

const MODES = ['hybrid', 'keyword', 'semantic'];
const tiny = { model: folderOf(tinyModelFiles()) };

describe('filters', () => {
  let films;
  const passing = async (filter) => (await ids(films, 'film', { filter })).sort().join('');
  beforeAll(async () => {
    const documents = [
      {
        id: 'a',
        Year: 1999,
        tags: ['noir', 'heist'],
        at: '2024-01-31T18:00:00Z',
        cast: [{ name: 'X' }, { name: 'Y' }],
        seen: true,
      },
      { id: 'b', year: '2005', tags: [], at: new Date('2024-02-01T00:00:00Z'), cast: [{ name: 'Y' }], seen: false },
      { id: 'c', year: null, tags: ['heist'], at: '2024-02-01T00:30:00+01:00', 'cast.name': 'Z', due: '01/02/2024' },
    ];
    films = await filled(
      documents.map((document) => ({ ...document, text: 'film' })),
      KEYWORD,
    );
  });

  it.each([
    [{}, 'abc'],
    [{ year: 1999 }, 'a'],
    [{ YEAR: 2005 }, 'b'],
    [{ year: { gt: 1999 } }, 'b'],
    [{ year: { gte: 1999, lt: 2005 } }, 'a'],
    [{ year: null }, 'c'],
    [{ year: { ne: 1999 } }, 'bc'],
    [{ year: { in: [] } }, ''],
    [{ tags: 'heist' }, 'ac'],
    [{ tags: 'Heist' }, ''],
    [{ tags: ['noir', 'comedy'] }, 'a'],
    [{ tags: { exists: false } }, 'b'],
    [{ 'cast.name': { in: ['Y', 'Z'] }, seen: { not: true } }, 'bc'],
    [{ at: { lte: '2024-01-31' } }, 'ac'],
    [{ at: { gt: '2024-01-31' } }, 'b'],
    [{ at: { lt: new Date('2024-01-31T20:00:00Z') } }, 'a'],
    [{ at: '2024-02-01' }, 'b'],
    [{ or: [{ seen: false }, { not: { tags: 'noir' } }] }, 'bc'],
    [{ at: ['2024-01-31T19:00:00+01:00', '2020-01-01'] }, 'a'],
    [{ or: [] }, ''],
  ])('%j passes "%s"', async (filter, expected) => expect(await passing(filter)).toBe(expected));

  it.each([
    [{ yaer: 1999 }, /no document has had a field "yaer"/],
    [{ year: undefined }, /"year" cannot be compared with undefined/],
    [{ year: { gte: undefined } }, /cannot be compared/],
    [{ year: { $gte: 1 } }, /is not a test for "year"/],
    [{ year: {} }, /has no test/],
    [{ at: { gte: '01/02/2024' } }, /cannot bound "at"/],
    [{ at: { gte: '2024-02-30' } }, /cannot bound "at"/],
    [{ due: { gte: '2024-01-01' } }, /holds values such as "01\/02\/2024", and no dates/],
    [{ and: {} }, /a list of filters/],
    [null, /is not a filter/],
    [Array.from({ length: 40 }).reduce((not) => ({ not }), { year: 1 }), /nesting is over the limit of 32/],
    [{ or: Array(2000).fill({ year: 1 }) }, /conditions is over the limit/],
  ])('refuse what is not meant (%#)', (filter, message) => expect(passing(filter)).rejects.toThrow(message));

  it('agree with a plain predicate, as documents change', async () => {
    const small = fc.integer({ min: 0, max: 5 });
    const values = (document, path) =>
      (path === 'n' ? [document.n] : document.deep.list).filter((value) => value !== undefined);
    const test = fc
      .tuple(fc.constantFrom('n', 'deep.list'), small, small)
      .chain(([path, x, y]) =>
        fc.constantFrom(
          { filter: { [path]: x }, holds: (d) => values(d, path).includes(x) },
          { filter: { [path]: { in: [x, y] } }, holds: (d) => values(d, path).some((v) => v === x || v === y) },
          { filter: { [path]: { gt: x, lte: y } }, holds: (d) => values(d, path).some((v) => v > x && v <= y) },
        ),
      );
    const { tree } = fc.letrec<any>((tie) => ({
      tree: fc.oneof(
        { maxDepth: 3 },
        test,
        tie('tree').map(({ filter, holds }) => ({ filter: { not: filter }, holds: (d) => !holds(d) })),
        fc.tuple(fc.boolean(), fc.array(tie('tree'), { maxLength: 3 })).map(([every, parts]: any) => ({
          filter: { [every ? 'and' : 'or']: parts.map(({ filter }) => filter) },
          holds: (d) => parts[every ? 'every' : 'some'](({ holds }) => holds(d)),
        })),
      ),
    }));
    const document = fc.record({
      id: fc.nat(30).map(String),
      n: fc.option(small, { nil: undefined }),
      deep: fc.record({ list: fc.array(small, { maxLength: 3 }) }),
    });
    const model = new Map([['0', { id: '0', n: 1, deep: { list: [1] }, text: 'film' }]]);
    const collection = await filled(model.values(), KEYWORD);
    const property = fc.asyncProperty(document, tree, async (change, { filter, holds }) => {
      model.set(change.id, { ...change, text: 'film' });
      await collection.add([model.get(change.id)]);
      expect(await ids(collection, 'film', { filter, k: 100 })).toEqual(
        [...model.values()]
          .filter(holds)
          .map(({ id }) => id)
          .sort(),
      );
    });
    await fc.assert(property, { seed: 5, numRuns: 200 });
  });
});

describe('filtered search of 5,000 documents', () => {
  const documents = randomDocuments(5000).map((document) => ({
    ...document,
    text: `${document.text} w1 w1`,
    tenant: 'big',
  }));
  const weak = [0, 1, 2, 3, 4].map((i) => ({
    id: `weak${i}`,
    text: `w1 ${'w150 w160 w170 '.repeat(9)}`,
    tenant: 'small',
    lot: 2,
  }));
  const folder = freshPath();
  let collection;
  beforeAll(async () => {
    collection = await filled([...documents, ...weak], tiny, folder);
  });

  it.each(MODES)('returns min(k, eligible) hits in %s mode', async (mode) => {
    const found = (filter, k) => ids(collection, 'w1', { mode, filter, k });
    expect(await found({ tenant: 'small' }, 3)).toEqual(['weak0', 'weak1', 'weak2']);
    expect(await found({ tenant: 'small' }, 50)).toHaveLength(5);
    expect(await found({ tenant: 'none' }, 3)).toEqual([]);
    expect(await found({ id: 'd9' }, 3)).toEqual(['d9']);
    expect(await found({ tenant: ['big', 'small'] }, 6000)).toHaveLength(5005);
  });

  it.each([0.001, 0.1, 0.9, 1])('recalls the exact top ten with %s of them eligible', async (share) => {
    const random = seeded(6);
    let [found, wanted] = [0, 0];
    for (let round = 0; round < 20; round++) {
      const query = randomText(random, 3);
      // Asking for every document gives each one's cosine, by an exact scan.
      const { hits } = await collection.search(query, { mode: 'semantic', k: 6000, explain: true });
      const cosines = hits
        .filter(({ document }) => document.lot < share)
        .map(({ explanation }) => explanation.semantic.score);
      const exact = cosines.sort((a, b) => b - a).slice(0, 10);
      const filtered = await collection.search(query, { mode: 'semantic', filter: { lot: { lt: share } } });
      found += filtered.hits.filter(({ score }) => score >= exact.at(-1)).length;
      wanted += exact.length;
    }
    expect(found / wanted).toBeGreaterThanOrEqual(0.98);
  });

  it.each([
    ['copies', () => 'w0 w1 w2'],
    ['near copies', (i) => `${'w0 w1 w2 '.repeat(12)}w${i % 200} w${Math.floor(i / 200)}`],
  ])('finds documents among thousands of %s of another', async (_, textOf) => {
    const others = randomDocuments(400, 8, 30)
      .filter(({ text }) => text.length > 30)
      .map(({ id, text }) => ({ id, text }));
    const copies = Array.from({ length: 4000 }, (_, i) => ({ id: `copy${i}`, text: textOf(i) }));
    const crowded = await open({ ...tiny, gate: 0 });
    await crowded.add([...copies.slice(0, 3000), ...others, ...copies.slice(3000)]);
    const missed = [];
    for (const { id, text } of others) if ((await ids(crowded, text, { mode: 'semantic' }))[0] !== id) missed.push(id);
    expect(missed).toEqual([]);
  });
});

describe('facets', () => {
  const documents = [
    { id: 'a', text: 'w1', tags: ['x', 'y', 'x'], year: 2000 },
    { id: 'b', text: 'w1 w2', tags: ['y'], year: 2001 },
    { id: 'c', text: 'w3', tags: ['z'], year: 2001 },
  ];

  it('count each matching document once, beyond the page', async () => {
    const { hits, facets } = await (await filled(documents, KEYWORD)).search('w1', { k: 1, facets: ['tags', 'year'] });
    expect(hits).toHaveLength(1);
    expect(facets).toEqual({
      tags: [
        { value: 'y', count: 2 },
        { value: 'x', count: 1 },
      ],
      year: [
        { value: 2000, count: 1 },
        { value: 2001, count: 1 },
      ],
    });
  });

  it('count hits found by meaning too, under the filter, and no deleted document', async () => {
    const collection = await filled(documents, tiny);
    const tags = async () =>
      (await collection.search('w1', { facets: ['tags'], filter: { year: 2001 } })).facets.tags.map(
        ({ value }) => value,
      );
    expect(await tags()).toEqual(['y', 'z']);
    await collection.delete('b');
    expect(await tags()).toEqual(['z']);
  });
});
