import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { filled, ids, KEYWORD, open, scores } from './support/helpers.js';
import { naiveBm25f } from './support/naive-bm25f.js';
import { randomDocuments, randomText, seeded } from './support/random.js';

describe('BM25F', () => {
  it.each([
    [2, 1],
    [0.3, 5],
    [0, 1],
  ])('prunes to exactly the exhaustive top k, with weights %s and %s', async (title, text) => {
    const documents = randomDocuments(1500);
    const collection = await open({ ...KEYWORD, fields: [`title^${title}`, `text^${text}`] });
    for (let i = 0; i < documents.length; i += 75) await collection.add(documents.slice(i, i + 75));
    await collection.delete(documents.splice(200, 300).map(({ id }) => id));
    expect((await collection.info()).segments).toBeLessThan(15);

    const random = seeded(3);
    for (let round = 0; round < 40; round++) {
      // The stop word keeps a lone word from being taken for the code of a document whose title it is.
      const query = `the ${randomText(random, 1 + (round % 8))}`;
      const expected = new Map(naiveBm25f(documents, { title, text }, query));
      const exhaustive = await scores(collection, query, { k: 5000 });
      expect(exhaustive).toHaveLength(expected.size);
      expect(exhaustive.filter(([id, score]) => !(Math.abs(score - expected.get(id)) < 1e-5))).toEqual([]);
      for (const k of [1, 3, 10, 100]) expect(await scores(collection, query, { k })).toEqual(exhaustive.slice(0, k));
    }
  });

  it('counts a title double', async () => {
    const collection = await filled(
      [
        { id: 'a', title: 'stove', text: 'tent' },
        { id: 'b', title: 'tent', text: 'stove' },
      ],
      KEYWORD,
    );
    expect(await ids(collection, 'tent')).toEqual(['b', 'a']);
  });

  it('finds a title made of stop words', async () => {
    const collection = await filled(
      [
        { id: 'a', title: 'It' },
        { id: 'b', title: 'Jaws' },
      ],
      KEYWORD,
    );
    expect(await ids(collection, 'it')).toEqual(['a']);
    expect(await ids(collection, 'it jaws')).toEqual(['b']);
  });

  it("uses the chosen language's stemmer and stop list", async () => {
    const documents = [
      { id: 'a', text: 'Die alten Häuser' },
      { id: 'b', text: 'Die Katze' },
    ];
    expect(await ids(await filled(documents, { ...KEYWORD, language: 'german' }), 'die Haus')).toEqual(['a']);
    expect(await ids(await filled(documents, KEYWORD), 'Haus')).toEqual([]);
  });

  it.each([
    ['天气', 'zh'],
    ['猫', 'zh'],
    ['電車', 'ja'],
    ['ข้าว', 'th'],
    ['학교', 'ko'],
  ])('finds %s inside a sentence', async (query, id) => {
    const texts = {
      zh: '今天天气很好我的猫在睡觉',
      other: '天空中有热气球',
      ja: '東京駅から電車に乗ります',
      th: 'ฉันชอบกินข้าวผัด',
      ko: '나는 학교에서 공부한다',
    };
    const collection = await filled(
      Object.entries(texts).map(([id, text]) => ({ id, text })),
      KEYWORD,
    );
    expect((await ids(collection, query))[0]).toBe(id);
  });
});

describe('phrases', () => {
  it('match exactly the documents that hold the words in a row', async () => {
    const documents = randomDocuments(400, 5, 30);
    const collection = await filled(documents.slice(0, 200), KEYWORD);
    await collection.add(documents.slice(200));
    const phrase = fc
      .array(fc.constantFrom('w0', 'w1', 'w2', 'w3'), { minLength: 1, maxLength: 4 })
      .map((words) => words.join(' '));
    const property = fc.asyncProperty(phrase, async (words) => {
      const expected = documents.filter(({ title, text }) =>
        [title, text].some((field) => ` ${field} `.includes(` ${words} `)),
      );
      expect((await ids(collection, `"${words}"`, { k: 1000 })).sort()).toEqual(expected.map(({ id }) => id).sort());
    });
    await fc.assert(property, { seed: 4, numRuns: 60 });
  });

  it('count stop words, and do not run across fields or list items', async () => {
    const collection = await filled(
      [
        { id: 'whole', text: 'the state of the art' },
        { id: 'other', text: 'a state in the art' },
        { id: 'fields', title: 'state of', text: 'the art' },
        { id: 'items', tags: ['state of', 'the art'] },
      ],
      KEYWORD,
    );
    expect(await ids(collection, '“State of the Art”')).toEqual(['whole']);
    expect(await ids(collection, '"in the" zebra')).toEqual(['other']);
    expect(await ids(collection, '"state of the art"', { phrases: false })).toHaveLength(4);
  });

  it.each(['36" x 80" door', 'door "', '"door', 'NOT door', 'door AND (', "door'; DROP TABLE documents; --"])(
    'leave %s a plain query',
    async (query) => {
      expect(await ids(await filled([{ id: 'a', text: 'oak door' }], KEYWORD), query)).toEqual(['a']);
    },
  );
});

describe('a prefix', () => {
  const foods = ['Butter', 'Buttery Noodles', 'Running Shoes', 'Theatre Snacks'].map((title) => ({
    id: title.slice(0, 7).trim().toLowerCase().concat('!'),
    title,
  }));

  it('matches at every keystroke, even past the stem', async () => {
    const collection = await filled(foods, KEYWORD);
    for (const typed of ['r', 'ru', 'run', 'runn', 'runni', 'runnin', 'running']) {
      expect(await ids(collection, typed, { prefix: true })).toEqual(['running!']);
    }
    expect(await ids(collection, 'the', { prefix: true })).toEqual(['theatre!']);
  });

  it('applies only on request, and only to an unfinished last word', async () => {
    const collection = await filled(foods, KEYWORD);
    expect(await ids(collection, 'nood')).toEqual([]);
    expect(await ids(collection, 'nood ', { prefix: true })).toEqual([]);
    expect(await ids(collection, 'nood sho', { prefix: true })).toEqual(['running!']);
  });

  it('ranks the word as typed above its completions', async () => {
    expect(await ids(await filled(foods, KEYWORD), 'butter', { prefix: true })).toEqual(['butter!', 'buttery!']);
  });
});
