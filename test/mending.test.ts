import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { editCost } from '../dist/src/text/spelling/edits.js';
import { WordList } from '../dist/src/text/spelling/word-list.js';
import { catalogue, cli, filled, freshPath, ids, KEYWORD, open } from './support/helpers.js';

const TOOLS = [
  { id: 'hoist', title: 'Chain hoist', aisle: 1 },
  { id: 'filter', title: 'Pool filter cartridge', aisle: 1 },
  { id: 'filler', title: 'Wood filler', aisle: 2 },
  { id: 'filler2', title: 'Wall filler', aisle: 2 },
  { id: 'barrow', title: 'Steel wheelbarrow', aisle: 2 },
  { id: 'sprinkler', title: 'Lawn sprinkler', aisle: 3 },
  { id: 'drill', title: '18 volt cordless drill', sku: 'drillx', aisle: 3 },
  { id: 'parts', title: 'Spare phone parts', aisle: 3 },
];
const folder = freshPath();
const tools = await filled(TOOLS, KEYWORD, folder);
const correction = async (query, options = {}, collection = tools) =>
  (await collection.search(query, options)).correction;

describe('search mends typos', () => {
  it.each([
    ['sprinkeler', 'sprinkler', 'sprinkler'],
    ['LAWN SPIRNKLER', 'LAWN SPRINKLER', 'sprinkler'],
    ['lawnsprinkler', 'lawn sprinkler', 'sprinkler'],
    ['wheelb arrow', 'wheelbarrow', 'barrow'],
    ['wheel barrow', 'wheelbarrow', 'barrow'],
    ["Sprinkeler's", "Sprinkler's", 'sprinkler'],
    ['18volt', '18 volt', 'drill'],
    ['cordles dril!', 'cordless drill!', 'drill'],
    ['pool filer', undefined, 'filter'],
    ['pool filtler', 'pool filter', 'filter'],
    ['wood filtler', 'wood filler', 'filler'],
  ])('%s', async (query, meant, first) => {
    const result = await tools.search(query);
    expect([result.correction, result.hits[0].id]).toEqual([meant, first]);
  });

  it.each([
    'heist',
    'paris',
    'hoists',
    'drillx',
    'hoist2',
    'spare_prats',
    'myHoistt',
    'the HOISTT',
    '"chain hoistt"',
    "hoisn't",
    'qqqqqq',
    'iphone',
    'HOISTT-AB',
    'wheel/barrow',
  ])('and leaves %s alone', async (query) => {
    expect(await tools.search(query)).toEqual(await tools.search(query, { typos: false }));
  });

  it('at a discount, and shows what matched', async () => {
    const options = { explain: true, snippets: true };
    const [[typo], [right]] = await Promise.all(
      ['cartrige', 'cartridge'].map(async (query) => (await tools.search(query, options)).hits),
    );
    expect(typo.score / right.score).toBeCloseTo(0.7);
    expect(typo.snippet).toEqual(right.snippet);
    expect(typo.explanation.keyword.words).toEqual([{ word: 'cartridge', score: typo.score }]);
  });

  it('only to words of documents that pass the filter', async () => {
    expect(await correction('filtler', { filter: { aisle: 1 } })).toBe('filter');
    expect(await correction('filtler', { filter: { aisle: 2 } })).toBe('filler');
    expect(await tools.search('filtler', { filter: { aisle: 3 } })).toEqual({ hits: [] });
  });

  it('and to no spelling that only a hidden or deleted document has', async () => {
    const plans = await filled(
      [
        { id: 1, title: 'kestrel tent', open: true },
        { id: 2, title: 'project kestrelling', open: false },
      ],
      KEYWORD,
    );
    expect(await correction('kestrellng', {}, plans)).toBe('kestrelling');
    expect(await correction('kestrellng', { filter: { open: true } }, plans)).toBe('kestrel');
    await plans.delete(2);
    expect((await correction('kestrellng', {}, plans)) ?? 'kestrel').toBe('kestrel');
  });

  it('but not a word that is still being typed', async () => {
    expect(await correction('sprinkl', { prefix: true })).toBeUndefined();
    expect(await correction('spirnkler', { prefix: true })).toBe('sprinkler');
  });

  it('unless it is turned off', async () => {
    expect(await tools.search('sprinkeler', { typos: false })).toEqual({ hits: [] });
    expect(await cli(['search', 'sprinkeler', '--index', folder, '--no-typos'])).toMatchObject({ stdout: '' });
    expect((await cli(['search', 'sprinkeler', '--index', folder])).stderr).toContain('results for: sprinkler');
    expect((await cli(['understand', 'sprinkeler', '--index', folder])).stdout).toBe('correction  sprinkler\n');
  });

  it('to the words of the latest commit, whoever made it', async () => {
    const own = freshPath();
    const [writer, reader] = [await filled(TOOLS, KEYWORD, own), await open({}, own)];
    expect(await correction('chissel', {}, reader)).toBeUndefined();
    await writer.add([{ id: 'new', title: 'Chisel' }]);
    expect(await correction('chissel', {}, reader)).toBe('chisel');
    await writer.add(Array.from({ length: 300 }, (_, id) => ({ id, title: 'Mallet' })));
    await writer.delete('new');
    expect(await correction('chissel malllet', {}, reader)).toBe('chissel mallet');
  });

  it('with more caution where it has no list of real words', async () => {
    const german = await filled([{ id: 1, title: 'Haus mit Kühlschrank' }], { ...KEYWORD, language: 'german' });
    expect(await correction('Maus', {}, german)).toBeUndefined();
    expect(await correction('Kühlschrnak', {}, german)).toBe('Kühlschrank');
  });

  it('in hybrid mode too', async () => {
    const shop = await filled(catalogue());
    expect((await ids(shop, 'hamokc'))[0]).toBe('HM-115');
    expect(await correction('hamokc', { mode: 'semantic' }, shop)).toBeUndefined();
  });
});

it('finds every near word that comparing with each would', async () => {
  const word = fc.stringMatching(/^[abeo]{1,3}[a-z]{0,3}$/);
  await fc.assert(
    fc.property(
      fc.uniqueArray(word, { maxLength: 200, size: 'max' }),
      word,
      fc.constantFrom(0.7, 1.3, 2.2),
      (words, typed, limit) => {
        const within = (other) => other !== typed && editCost(typed, other) <= limit;
        const found = new WordList()
          .add(words)
          .near(typed, limit)
          .map(({ word }) => word);
        expect(found.every(within)).toBe(true);
        expect(found).toEqual(
          expect.arrayContaining(
            words.filter((other) => within(other) && edits(typed, other) <= (limit < 1.4 ? 1 : 2)),
          ),
        );
      },
    ),
    { seed: 1, numRuns: 200 },
  );
});

/** The textbook recurrence. */
function edits(a: string, b: string): number {
  if (!a || !b) return a.length + b.length;
  if (a[0] === b[0]) return edits(a.slice(1), b.slice(1));
  const swap = a[0] === b[1] && a[1] === b[0] ? [edits(a.slice(2), b.slice(2))] : [];
  return 1 + Math.min(edits(a.slice(1), b), edits(a, b.slice(1)), edits(a.slice(1), b.slice(1)), ...swap);
}
