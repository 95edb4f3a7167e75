import * as fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { BASE_MODEL, openCheckpoint } from '../dist/src/model/checkpoint.js';
import { Tower } from '../dist/src/runtime/tower.js';
import { urlWords } from '../dist/src/text/fields.js';
import { LANGUAGES } from '../dist/src/text/languages.js';
import { documentWeights, queryWeights } from '../dist/src/text/weights.js';
import { Analyzer } from '../dist/src/text/words.js';

const english = new Analyzer('english');
const terms = (text: string, analyzer = english) => analyzer.words(text).map(({ word }) => word.term);
const field = (number: number, text: string) => ({ field: number, text, tokens: english.words(text) });

describe('words', () => {
  it('are stemmed by Snowball', () => {
    expect(terms('Running generously, ponies skies')).toEqual(['run', 'generous', 'poni', 'sky']);
  });

  it.each([
    ['Café', 'cafe'],
    ['cafe\u0301', 'CAFÉ'],
    ['Straße', 'STRASSE'],
    ['Ｗｉｄｅ ﬁsh', 'wide fish'],
    ['Łódź İzmir', 'lodz izmir'],
    ['ΟΔΌΣ', 'οδος'],
    ['ёлка', 'елка'],
    ['co\u00adoperate', 'cooperate'],
    ['ｶﾞｽ', 'ガス'],
  ])('fold %s and %s together', (a, b) => expect(terms(a)).toEqual(terms(b)));

  it.each([
    ['か', 'が'],
    ['мой', 'мои'],
    ['कल', 'कुल'],
    ['C++', 'C'],
  ])('keep %s and %s apart', (a, b) =>
    expect(terms(a, new Analyzer('none'))).not.toEqual(terms(b, new Analyzer('none'))),
  );

  it.each([
    ['spanish', 'habitación habitacion habitaciones'],
    ['portuguese', 'informação informacao informações'],
    ['french', 'fermé fermées fermer FERMEES'],
    ['french', 'premier première'],
    ['german', 'Haus Häuser'],
  ])('have one term in %s for %s', (language, forms) =>
    expect(new Set(terms(forms, new Analyzer(language))).size).toBe(1),
  );

  it('are found in scripts without spaces', () => {
    expect(terms('北京大学abc')).toEqual(['北', '北京', '京', '京大', '大', '大学', '学', 'abc']);
    expect(terms('ฉันชอบกินข้าว')).toContain('ข้าว');
  });

  it.each(LANGUAGES)('can be analysed in %s', (language) =>
    expect(terms('Paris 2024', new Analyzer(language))).toHaveLength(2),
  );

  it('keep offsets at which the same word is found again', async () => {
    const property = fc.property(fc.string({ unit: 'grapheme' }), (text) => {
      for (const { word, start, end } of english.words(text)) {
        expect(english.words(text.slice(start, end)).map((again) => again.word.text)).toContain(word.text);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('are split out of a URL', () => {
    expect(urlWords('https://www.example.org/campingGear/rain_jackets-2024.html?q=caf%C3%A9')).toBe(
      'example org camping Gear rain jackets 2024 q café',
    );
  });
});

describe('word weights', () => {
  const frequencies = { red: 10, shoe: 1 };
  const statistics = {
    documents: 100,
    documentFrequency: (term) => frequencies[term],
    fields: [{ weight: 2, averageLength: 4 }, {}, {}, {}, { weight: 1, averageLength: 2 }],
  };

  it('are BM25 within a query', () => {
    const weights = queryWeights(english.words('the red red shoes'), statistics);
    // Three words against an average of four: k1 (1 - b + b 3/4) = 0.975.
    expect([...weights.keys()]).toEqual(['red', 'shoe']);
    expect(weights.get('red')).toBeCloseTo(Math.log(1 + 90.5 / 10.5) * (2 / 2.975), 10);
    expect(weights.get('shoe')).toBeCloseTo(Math.log(1 + 99.5 / 1.5) * (1 / 1.975), 10);
  });

  it('are BM25F within a document', () => {
    const weights = documentWeights([field(0, 'red shoes'), field(4, 'red red red red')], statistics);
    const frequency = 2 / (1 + 0.75 * (2 / 4 - 1)) + 4 / (1 + 0.75 * (4 / 2 - 1));
    expect(weights.get('red')).toBeCloseTo((Math.log(1 + 90.5 / 10.5) * frequency) / (1.2 + frequency), 10);
  });
});

describe('features', () => {
  let featurizer;
  beforeAll(async () => {
    ({ featurizer } = await Tower.load(await openCheckpoint(BASE_MODEL), { precision: 'int8', gate: 0.05 }));
  });
  const counts = ({ segments }) =>
    [1, 2, 3, 4, 5].map((segment) => segments.filter((other) => other === segment).length);
  const repeat = (word: string, times: number) => Array(times).fill(word).join(' ');

  it("share a word's weight among its pieces, and give stop words and punctuation none", () => {
    // [CLS] the zu ##cchi ##ni , cafe [SEP]
    const [{ weights }] = featurizer.query(
      field(0, 'The zucchini, Café'),
      new Map([
        ['zucchini', 3],
        ['cafe', 1],
      ]),
    );
    expect(weights.map((weight) => Number(weight.toFixed(6)))).toEqual([1, 0, 1.8, 1.8, 1.8, 0, 0.6, 1]);
  });

  it('are neutral for a text with no weighted word', () => {
    expect(featurizer.query(field(0, 'to be'), new Map())[0].weights).toEqual([1, 1, 1, 1]);
  });

  it('keep the offsets of pieces around one that is unknown', () => {
    const text = 'Él dijo:☃,naïvely';
    const [[{ source }]] = featurizer.passages([field(4, text)], 1);
    expect(source.pieces.starts.map((start, i) => text.slice(start, source.pieces.ends[i]))).toEqual([
      'Él',
      'di',
      'jo',
      ':',
      '☃',
      ',',
      'naïve',
      'ly',
    ]);
  });

  it("hold the paper's fields to their budgets in a full passage", () => {
    const fields = [0, 1, 2, 3, 4].map((number) => field(number, repeat('tent', 100)));
    const [first, second] = featurizer.document(fields, new Map(), Infinity);
    expect(first.ids).toHaveLength(128);
    expect(counts(first)).toEqual([20, 20, 20, 66, 0]);
    expect(counts(second)).toEqual([100, 0, 0, 0, 26]);
  });

  it('let a field pass its budget while there is room', () => {
    const passages = featurizer.document(
      [field(0, repeat('tent', 30)), field(1, repeat('camp', 30))],
      new Map(),
      Infinity,
    );
    expect(passages.map(counts)).toEqual([[30, 30, 0, 0, 0]]);
  });

  it('put only the top five clicked queries ahead of the body', () => {
    const clicks = field(3, Array(8).fill('big tent').join('\n\n'));
    expect(counts(featurizer.document([clicks, field(4, repeat('camp', 200))], new Map(), 1)[0])).toEqual([
      0, 0, 0, 10, 116,
    ]);
  });

  it('put every piece in some passage, and none over 128 tokens', async () => {
    const text = fc.array(fc.constantFrom('a', 'zucchini', 'x-y', '中文'.repeat(9), 'qzxv'.repeat(12), '\n\n'), {
      maxLength: 150,
      size: 'max',
    });
    const property = fc.property(fc.array(text, { minLength: 1, maxLength: 7 }), (texts) => {
      const fields = texts.map((words, number) => field(number, words.join(' ')));
      const spans = featurizer.passages(fields, Infinity).flat();
      for (const source of new Set<any>(spans.map((span) => span.source))) {
        const own = spans.filter((span) => span.source === source);
        const covered = new Set(own.flatMap(({ from, to }) => Array.from({ length: to - from }, (_, i) => from + i)));
        expect(covered.size).toBe(source.pieces.ids.length);
      }
      expect(new Set(spans.map(({ source }) => source.field)).size).toBe(
        fields.filter(({ text }) => text.trim()).length,
      );
      const passages = featurizer.document(fields, new Map(), Infinity);
      expect(Math.max(...passages.map(({ ids }) => ids.length))).toBeLessThanOrEqual(128);
      expect(featurizer.document(fields, new Map(), 2)).toEqual(passages.slice(0, 2));
    });
    await fc.assert(property, { seed: 2, numRuns: 100 });
  });

  it('carry a query of more than 384 tokens in further sequences', () => {
    expect(featurizer.query(field(0, repeat('tent', 400)), new Map()).map(({ ids }) => ids.length)).toEqual([384, 20]);
  });
});
