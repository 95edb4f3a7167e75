import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { finetuneModel, Heads } from '../dist/src/index.js';
import { classScores, spanScores } from '../dist/src/metrics/labels.js';
import { bestTags } from '../dist/src/queries/entities.js';
import { aligned } from '../dist/src/queries/spelling-pairs.js';
import { cli, fileOf, filled, freshPath, ids, KEYWORD, open } from './support/helpers.js';
import { BRANDS, BRISK, PRODUCTS, shopModel, shopQueries } from './support/shop-talk.js';

const [train, test] = [shopQueries(400), shopQueries(100, 2)];
const spelling = [
  ...train.map(({ text }) => ({ text })),
  ...Array(5).fill({ text: 'green rucksack', correction: 'green backpack' }),
];
const folders = { ner: freshPath(), intent: freshPath(), spelling: freshPath() };
let model;
let heads;
beforeAll(async () => {
  model = (await shopModel()).out;
  await Promise.all(
    Object.entries(folders).map(([task, out]) =>
      finetuneModel({ task, out, model, train: task === 'spelling' ? spelling : train, ...BRISK }),
    ),
  );
  heads = await Heads.open(Object.values(folders));
  return () => heads.close();
});

describe('fine-tuned heads', () => {
  it('find entities at their characters, and tell the intent', async () => {
    expect(await heads.understand('  How to repair  NORTH Peak Sleeping bag')).toMatchObject({
      entities: [
        { type: 'brand', text: 'NORTH Peak', start: 17, end: 27 },
        { type: 'thing', text: 'Sleeping bag', start: 28, end: 40 },
      ],
      intent: { label: 'help' },
    });
    expect((await heads.score('ner', test)).f1).toBeGreaterThan(0.95);
    expect(
      (
        await heads.score(
          'intent',
          test.map(({ text, intent }) => ({ text, intent: intent.toUpperCase() })),
        )
      ).f1,
    ).toBeGreaterThan(0.95);
  });

  it.each([
    ['green hamock', 'green hammock'],
    ['purplelantern', 'purple lantern'],
    ['yellow back pack', 'yellow backpack'],
    ['green rucksack', 'green backpack'],
    ['kestrel compass', undefined],
    ['kestrel X200-b', undefined],
  ])('correct %s to %s', async (query, correction) =>
    expect((await heads.understand(query)).correction).toBe(correction),
  );

  it('read an empty query, and all of a long one', async () => {
    expect(await heads.understand('')).toEqual({ entities: [] });
    const long = `${'cheap kestrel kettle '.repeat(100)}`;
    expect((await heads.understand(long)).entities.at(-1).end).toBeGreaterThan(long.length - 30);
    await expect(heads.understand('a'.repeat(30_000))).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  });

  it('never start an entity within a number', async () => {
    const { entities } = await heads.understand('kestrel 19.99 green 1,000 kettle');
    expect(entities.flatMap(({ start, end }) => [start, end]).filter((at) => [10, 11, 21, 22].includes(at))).toEqual(
      [],
    );
  });

  it('and their encoders are refused for indexing', async () => {
    for (const folder of [model, folders.ner])
      await expect(filled(PRODUCTS, { model: folder })).rejects.toThrow(/do not rank/);
  });

  it('work from the command', async () => {
    const out = freshPath();
    const file = fileOf(
      'intents.csv',
      `text,label\n${train.map(({ text, intent }, i) => `${text},${i % 2 ? intent : intent.toUpperCase()}`).join('\n')}`,
    );
    const trained = await cli([
      'finetune',
      'intent',
      '--train',
      file,
      '--model',
      model,
      '--out',
      out,
      '--learning-rate',
      '0.003',
      '--json',
    ]);
    expect(Object.keys(JSON.parse(trained.stdout).scores.classes)).toHaveLength(2);
    const { stdout } = await cli(['understand', 'return my kettle', '--model', out, '--model', folders.ner]);
    expect(stdout).toMatch(/^entity +thing: kettle \(10 to 16\) +[\d.]+\nintent +help +[\d.]+\n$/i);
  });

  it.each([
    [
      {
        task: 'intent',
        train: [
          { text: 'a', intent: 'buy' },
          { text: 'b', intent: 'Buy' },
        ],
      },
      /every query has the intent "buy"/,
    ],
    [
      { task: 'intent', train: [{ text: 'a', intent: 'buy' }, { text: 'b' }] },
      /train example 2: its intent is missing/,
    ],
    [{ task: 'ner', train: [{ text: 'a', entities: [] }] }, /no query has an entity/],
    [{ task: 'ner', train: [{ text: 'ab', entities: [{ type: 'x', start: 1, end: 3 }] }] }, /example 1: its entities/],
    [{ task: 'spelling', train: [] }, /no examples/],
    [{ task: 'tagging', train: [] }, /task cannot be "tagging"/],
  ])('refuse bad labels, and leave nothing behind: %#', async (options, message) => {
    const out = freshPath();
    await expect(finetuneModel({ ...options, model, out })).rejects.toThrow(message);
    expect([out, `${out}.partial`].some(existsSync)).toBe(false);
  });

  it('are one for each task, and a plain encoder is none', async () => {
    await expect(Heads.open([folders.ner, folders.ner])).rejects.toThrow(/second ner head/);
    await expect(Heads.open(model)).rejects.toThrow(/has no head/);
  });
});

describe("a collection's heads", () => {
  const folder = freshPath();
  const entities = { brand: 'maker', colour: ({ text }) => ({ colour: text }) };
  let shop;
  beforeAll(async () => {
    shop = await filled([...PRODUCTS, { id: 'new', title: 'trampoline' }], { ...KEYWORD, fields: ['title'] }, folder);
    await expect(shop.search('kettle', { entities })).rejects.toThrow(/finetune ner/);
    await shop.finetune({ task: 'ner', train, model, ...BRISK });
    await shop.finetune({ task: 'spelling', train: spelling, model, ...BRISK });
  });

  it('turn entities into filters, by the mapping', async () => {
    const result = await shop.search('north peak kettle', { entities });
    expect(result.hits.map(({ id }) => id)).toEqual(['kettle by north peak']);
    expect(result.entities).toMatchObject([{ type: 'brand', filter: { maker: { in: ['NORTH-PEAK'] } } }]);
    expect(await ids(shop, 'yellow kettle hammock', { entities })).toEqual(
      BRANDS.map((brand) => `kettle by ${brand}`).sort(),
    );
    await expect(shop.search('kettle', { entities: { size: 'size' } })).rejects.toThrow(
      /The types are brand, colour, thing/,
    );
  });

  it("pass over an entity that no document has, and never go beyond the caller's filter", async () => {
    expect(await shop.search('orange kettle', { entities })).toEqual({
      ...(await shop.search('orange kettle')),
      entities: [],
    });
    const result = await shop.search('north peak kettle', { entities, filter: { maker: 'KESTREL' } });
    expect(result).toMatchObject({ hits: [{ id: 'kettle by kestrel' }], entities: [] });
  });

  it("correct to the collection's words too", async () => {
    expect((await shop.understand('cheap trampolene')).correction).toBe('cheap trampoline');
  });

  it('help a search to choose between near words', async () => {
    const rivals = [
      { id: 1, title: 'paddle' },
      { id: 2, title: 'saddle' },
    ];
    const near = await filled(rivals, KEYWORD);
    const lead = async () => {
      const scores = Object.fromEntries((await near.search('kestrel maddle')).hits.map(({ id, score }) => [id, score]));
      return scores[1] / (scores[2] ?? 0);
    };
    const before = await lead();
    await near.finetune({ task: 'spelling', train: spelling, model, ...BRISK });
    expect(await lead()).toBeGreaterThan(1.2 * before);
  });

  it('survive a refresh and a backup, are verified, and go one at a time by rollback', async () => {
    await shop.refresh();
    expect((await cli(['info', '--index', folder])).stdout).toMatch(/trained +2 times, ner head, spelling head\n/);
    const copy = freshPath();
    await shop.backup(copy);
    const restored = await open({}, copy);
    expect(await restored.understand('blue heron padle')).toEqual(await shop.understand('blue heron padle'));
    await restored.rollback();
    const { heads } = (await restored.info()).learned;
    expect(Object.keys(heads)).toEqual(['ner']);
    rmSync(join(copy, 'towers', heads.ner, 'head.json'));
    await expect(restored.check()).rejects.toMatchObject({ code: 'INDEX_DAMAGED' });
  });
});

it('decodes the likeliest tags of all that are well formed', async () => {
  const odds = fc.array(fc.array(fc.integer({ min: -99, max: 0 }), { minLength: 5, maxLength: 5 }), { maxLength: 4 });
  const sound = (tags) => tags.every((tag, i) => tag === 0 || tag % 2 === 1 || [tag, tag - 1].includes(tags[i - 1]));
  await fc.assert(
    fc.property(odds, (rows) => {
      const total = (tags) => tags.reduce((sum, tag, i) => sum + rows[i][tag], 0);
      const every = rows.reduce((paths, row) => paths.flatMap((path) => row.map((_, tag) => [...path, tag])), [[]]);
      const tags = bestTags(rows);
      expect([tags.length, sound(tags), total(tags)]).toEqual([
        rows.length,
        true,
        Math.max(...every.filter(sound).map(total)),
      ]);
    }),
    { seed: 1 },
  );
});

it.each([
  ['red tnet', 'red tent', ['red', 'tent']],
  ['redtent pegs', 'red tent pegs', ['red tent', 'pegs']],
  ['a back pack', 'a backpack', ['a', 'backpack', '']],
  ['', 'tent', []],
])('aligns %j with %j', (typed, meant, words) => {
  expect(aligned(typed.split(' ').filter(Boolean), meant.split(' '))).toEqual(words);
});

it('scores spans and classes as worked by hand', () => {
  const span = (type, start, end) => ({ type, start, end });
  const found = [[span('a', 0, 3), span('b', 4, 6), span('a', 8, 9)], [span('b', 0, 2)]];
  expect(spanScores([[span('a', 0, 3), span('b', 4, 7)], []], found)).toEqual({
    precision: 1 / 4,
    recall: 1 / 2,
    f1: 1 / 3,
  });
  expect(classScores([...'nnnnyy'], [...'nnnyyn'])).toEqual({
    accuracy: 4 / 6,
    f1: 1 / 2,
    classes: { y: 1 / 2, n: 3 / 4 },
  });
});
