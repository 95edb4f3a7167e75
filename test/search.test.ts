import { beforeAll, describe, expect, it } from 'vitest';
import { catalogue, filled, folderOf, ids, KEYWORD, open, scores } from './support/helpers.js';
import { randomDocuments } from './support/random.js';
import { tinyModelFiles } from './support/tiny-model.js';

const MODES = ['hybrid', 'keyword', 'semantic'];
const tiny = { model: folderOf(tinyModelFiles()) };
let shop;
beforeAll(async () => {
  shop = await filled(catalogue());
});

describe('ranking', () => {
  it('finds by meaning what shares no word with the query', async () => {
    expect(await ids(shop, 'flashlight', { mode: 'keyword' })).toEqual([]);
    expect((await ids(shop, 'flashlight', { mode: 'semantic' }))[0]).toBe('HL-350');
    expect((await ids(shop, 'flashlight'))[0]).toBe('HL-350');
  });

  it('does not let a chance match on one word outrank the meaning', async () => {
    // The quilt is "for warm nights", and the headlamp has none of the query's words.
    expect((await ids(shop, 'flashlight for night hikes'))[0]).toBe('HL-350');
  });

  it('does not favour a document with no text', async () => {
    const collection = await filled([...catalogue(), { id: 'blank', price: 3 }]);
    for (const query of ['dog', 'cheap', 'sale']) expect(await ids(collection, query)).not.toContain('blank');
    expect(await ids(collection, 'dog', { filter: { price: 3 } })).toEqual(['blank']);
  });

  it('has no hidden cut-off', async () => expect(await ids(shop, 'quantum chromodynamics')).toHaveLength(10));

  it.each(MODES)('finds nothing for an empty query or collection in %s mode', async (mode) => {
    expect(await shop.search(' \n', { mode })).toEqual({ hits: [] });
    expect(await (await open()).search('tent', { mode, filter: { any: 1 } })).toEqual({ hits: [] });
  });

  it('reads a long page to its last sentence, and counts it once', async () => {
    const filler = 'The committee met again and reviewed the minutes of the previous meeting in detail. '.repeat(143);
    const collection = await filled([
      { id: 'a', text: `${filler}A violinist performed a sonata at the concert hall.` },
      { id: 'b', text: `${filler}The volcano erupted and buried the village in ash.` },
      { id: 'c', text: 'Tax forms are due in April.' },
    ]);
    for (const mode of ['hybrid', 'semantic']) {
      expect((await ids(collection, 'lava destroys a town', { mode }))[0]).toBe('b');
      expect((await ids(collection, 'classical music recital', { mode }))[0]).toBe('a');
      expect(await ids(collection, 'committee minutes', { mode, k: 3 })).toHaveLength(3);
    }
    const [{ snippet }] = (await collection.search('lava destroys a town', { snippets: true })).hits;
    expect(snippet.text).toContain('volcano');
  });

  it.each(MODES)('ranks Butter above Buttery Noodles in %s mode', async (mode) => {
    const collection = await filled([
      { id: '1', title: 'Buttery Noodles' },
      { id: '2', title: 'Butter' },
    ]);
    expect((await ids(collection, 'butter', { mode }))[0]).toBe('2');
  });

  it('uses word weights unless the gate is 0', async () => {
    const plain = await filled(catalogue(), { gate: 0 });
    const options = { mode: 'semantic', k: 1 };
    const [[[id, weighted]], [[, unweighted]]] = [
      await scores(shop, 'a tent for the family', options),
      await scores(plain, 'a tent for the family', options),
    ];
    expect(id).toBe('TN-460');
    expect(weighted).not.toBe(unweighted);
    expect(weighted).toBeCloseTo(unweighted, 1);
  });
});

describe('identifiers', () => {
  const parts = [
    { id: 'p1', sku: 'AB-1234', title: 'Drill' },
    { id: 'p2', sku: 'CD-9', title: 'Case for AB-1234', text: 'Fits the AB-1234 and the AB-1234 Pro, see p1.' },
    { id: 'p3', ean: 4006381333931, part: 'v1.2.3', title: 'Saw' },
    { id: 1917, title: 'Hammer' },
    { id: 42, title: '1917' },
  ];

  it.each(MODES)('put their document first in %s mode', async (mode) => {
    const collection = await filled(parts);
    const first = async (query, options = {}) => (await ids(collection, query, { mode, ...options }))[0];
    expect(await Promise.all([' ab-1234', 'P1', '4006381333931', 'v1.2.3', '42'].map((query) => first(query)))).toEqual(
      ['p1', 'p1', 'p3', 'p3', '42'],
    );
    expect(await first('1917')).toBe('42');
    expect(await first('AB-1234', { filter: { id: { ne: 'p1' } } })).toBe('p2');
    await collection.delete(['p1']);
    expect(await first('AB-1234')).toBe('p2');
  });
});

describe('SKUs', () => {
  it('are found however they are typed, at any depth, and under a filter', async () => {
    const collection = await filled(
      [
        { id: 'a', sku: 'RS-1001', tenant: 1, title: 'Drill', variants: [{ sku: 'VAR-77' }] },
        { id: 'b', sku: 'RS-1001', tenant: 2, title: 'Drill' },
        { id: 'c', sku: '4711', tenant: 1, title: 'Cologne', secret: { code: 'abc123' } },
        { id: 'd', tenant: 1, title: '4711 gift box for RS-1001 RS-1001' },
      ],
      KEYWORD,
    );
    const first = async (query) => (await ids(collection, query, { filter: { tenant: 1 } }))[0];
    expect(await Promise.all(['rs1001', '"RS-1001"', 'var-77', '4711', 'abc123'].map(first))).toEqual([
      'a',
      'a',
      'a',
      'c',
      undefined,
    ]);
  });
});

describe('pages', () => {
  it.each(MODES)('of identical documents go by id in %s mode', async (mode) => {
    const names = Array.from({ length: 30 }, (_, i) => `n${(i * 7) % 30}`);
    const collection = await filled(
      names.map((id) => ({ id, text: 'w1 w2' })),
      tiny,
    );
    const pages = await Promise.all([0, 10, 20].map((offset) => ids(collection, 'w1', { mode, offset })));
    expect(pages.flat()).toEqual(names.toSorted());
  });

  it.each(MODES)('are slices of one ranking at any depth in %s mode', async (mode) => {
    const collection = await filled(randomDocuments(3000), tiny);
    const whole = await scores(collection, 'w0 w7 w30', { mode, k: 1500 });
    expect(new Set(whole.map(([id]) => id)).size).toBe(1500);
    expect(whole.map(([, score]) => score)).toEqual(whole.map(([, score]) => score).sort((a, b) => b - a));
    for (const offset of [0, 90, 95, 100, 995]) {
      expect(await scores(collection, 'w0 w7 w30', { mode, offset })).toEqual(whole.slice(offset, offset + 10));
    }
  });
});

describe('explain', () => {
  it("gives each word's weight", async () => {
    const { words } = await shop.search('the Waterproof boots', { explain: true });
    expect(words.map(({ word, term, documents }) => [word, term, documents > 0])).toEqual([
      ['the', 'the', true],
      ['Waterproof', 'waterproof', true],
      ['boots', 'boot', true],
    ]);
    expect(words[0].weight).toBe(0);
    expect(words[2].weight).toBeGreaterThan(words[1].weight);
  });

  it.each(MODES)('has parts that add up to the score in %s mode', async (mode) => {
    const collection = await filled(randomDocuments(1200), tiny);
    for (const query of ['w3 w40', 'd7']) {
      for (const { score, explanation } of (await collection.search(query, { mode, explain: true, k: 1100 })).hits) {
        expect(Object.values<any>(explanation).reduce((sum, { part }) => sum + part, 0)).toBeCloseTo(score, 9);
        const { keyword } = explanation;
        if (keyword) expect(keyword.words.reduce((sum, word) => sum + word.score, 0)).toBeCloseTo(keyword.score, 9);
      }
    }
  });
});

describe('snippets', () => {
  const snippet = async (document, query, options = {}) => {
    const { hits } = await (await filled([{ id: 'x', ...document }], KEYWORD)).search(query, {
      snippets: true,
      ...options,
    });
    const { field, text, highlights } = hits[0].snippet;
    return { field, text, marked: highlights.map(({ start, end }) => text.slice(start, end)) };
  };

  it('show where most of the query is, with offsets into the original text', async () => {
    const text = `One café. ${'🙂 padding '.repeat(80)}Two CAFÉS were <b>roasting</b> beans. ${'tail '.repeat(80)}`;
    const found = await snippet({ title: 'Cafe', text }, 'cafe roast');
    expect(found).toMatchObject({ field: 'text', marked: ['CAFÉS', 'roasting'] });
    expect(text).toContain(found.text);
    expect(found.text.length).toBeLessThan(300);
  });

  it('fall back on the title', async () => {
    expect(await snippet({ title: 'Oak door', text: 'Solid.' }, 'doors')).toEqual({
      field: 'title',
      text: 'Oak door',
      marked: ['door'],
    });
  });

  it('mark completions, and join the characters of a Chinese word', async () => {
    expect((await snippet({ text: 'Running shoes' }, 'runn', { prefix: true })).marked).toEqual(['Running']);
    expect((await snippet({ text: '我在北京大学读书' }, '北京大学')).marked).toEqual(['北京大学']);
  });
});

describe('similar', () => {
  it.each(MODES)('finds the other tent, and not the same one, in %s mode', async (mode) => {
    const found = (await shop.similar('TN-201', { mode, k: 28 })).hits.map(({ id }) => id);
    expect(found[0]).toBe('TN-460');
    expect(found).not.toContain('TN-201');
  });

  it('names an id that is absent', () =>
    expect(shop.similar('nope')).rejects.toMatchObject({ code: 'DOCUMENT_NOT_FOUND' }));
});

describe('bad requests', () => {
  it.each([
    [['tent', { limit: 3 }], /no option "limit"/],
    [['tent', { k: -1 }], /k cannot be -1/],
    [['tent', { mode: 'fuzzy' }], /mode cannot be "fuzzy"/],
    [['tent', { k: 1e6 }], /over the limit of 100,000/],
    [['x'.repeat(20_001)], /over the limit of 20,000/],
    [[undefined], /Give a string/],
  ])('are refused with their cause (%#)', (args, message) => expect(shop.search(...args)).rejects.toThrow(message));

  it('include semantic search without a model', async () => {
    await expect((await open(KEYWORD)).search('tent', { mode: 'semantic' })).rejects.toThrow(/has no model/);
  });
});
