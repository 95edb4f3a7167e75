import { describe, expect, it } from 'vitest';
import { readExamples, readQueryLog } from '../dist/src/index.js';
import { all, fileOf, jsonLines } from './support/helpers.js';

const read = (task, text, options = {}, name = 'examples.txt') => all(readExamples(task, fileOf(name, text), options));

describe('CoNLL', () => {
  const wanted = [
    {
      text: 'red north peak tent',
      entities: [
        { type: 'colour', start: 0, end: 3 },
        { type: 'brand', start: 4, end: 14 },
      ],
    },
    {
      text: 'kestrel rainford',
      entities: [
        { type: 'brand', start: 0, end: 7 },
        { type: 'brand', start: 8, end: 16 },
      ],
    },
  ];
  const bio = 'red\tB-colour\nnorth\tB-brand\npeak\tI-brand\ntent\tO\n\nkestrel\tB-brand\nrainford\tB-brand\n';

  it.each([
    ['tabs', bio],
    ['spaces and CRLF', bio.replaceAll('\t', ' ').replaceAll('\n', '\r\n')],
    ['a spreadsheet', `My tags\n\nToken;Tag\n${bio.replaceAll('\t', ';').replace('\n\n', '\n;\n')}`],
    ['small letters', bio.toLowerCase()],
    [
      'IOB1 with more columns',
      '-DOCSTART- -X- O\n\nred JJ I-colour\nnorth NN I-brand\npeak NN I-brand\ntent NN O\n\nkestrel NN I-brand\nrainford NN B-brand',
    ],
    ['BIOES', 'red S-colour\nnorth B-brand\npeak E-brand\ntent O\n\n\nkestrel S-brand\nrainford S-brand'],
  ])('with %s', async (_, text) => expect(await read('ner', text)).toEqual(wanted));

  it('with indexes, comments and no spaces in its text', async () => {
    const text =
      '# text = 今天, B-12\n# intent = weather\n1\t今天\tx\tB-day\n2\t,\tx\tO\n3\t\tx\tO\n4\tB-12\tx\tB-code\n';
    expect(await read('ner', text)).toEqual([
      {
        text: '今天, B-12',
        entities: [
          { type: 'day', start: 0, end: 2 },
          { type: 'code', start: 4, end: 8 },
        ],
      },
    ]);
    expect(await read('intent', text)).toEqual([{ text: '今天, B-12', intent: 'weather' }]);
  });

  it('whose tokens are numbers or hashtags, among comments', async () => {
    const texts = async (file) => (await read('ner', file)).map(({ text }) => text);
    expect(await texts('1 CD B-size\ninch NN I-size\n')).toEqual(['1 inch']);
    expect(await texts('# about e-mail\n#tag:x\tB-x\nnow\tO\n')).toEqual(['#tag:x now']);
  });

  it('whose tokens are signs', async () => {
    expect((await read('ner', 'a\tO\n#\tO\n"\tO\n;\tO\n\nb O\n, O\n')).map(({ text }) => text)).toEqual([
      'a # " ;',
      'b ,',
    ]);
  });

  it.each([
    ['red\tO\n\tB-brand\n', /line 2: the tag "B-brand" has no token/],
    ['red O\ntent\n', /line 2: "tent" does not end in a tag/],
    ['1 red B-c\n2 B-c\n', /line 2: the tag "B-c" has no token/],
    ['red colour\n', /line 1: "red colour" does not end in a tag/],
  ])('names the line in %j', (text, message) => expect(read('ner', text)).rejects.toThrow(message));
});

describe('intents and corrections', () => {
  it.each([
    ['tents, cheap\tbuy\nhelp me\thelp\n', {}, 'a.tsv'],
    ['tents, cheap;buy\nhelp me;help\n', {}, 'a.csv'],
    ['Label,Query\nbuy,"tents, cheap"\n\nhelp,help me\n', {}, 'a.csv'],
    ['qid;query;Goal\n1;tents, cheap;buy\n2;help me;help\n', { label: 'goal' }, 'a.csv'],
    [
      jsonLines([
        { text: 'tents, cheap', intent: 'buy' },
        { text: 'help me', intent: 'help' },
      ]),
      {},
      'a.jsonl',
    ],
  ])('reads %j', async (text, options, name) => {
    expect(await read('intent', text, options, name)).toEqual([
      { text: 'tents, cheap', intent: 'buy' },
      { text: 'help me', intent: 'help' },
    ]);
  });

  it('names a line without a label', () => expect(read('intent', 'tents\tbuy\nhelp me\n')).rejects.toThrow(/line 2/));

  it('tells pairs from a log', async () => {
    expect(await read('spelling', 'tnet\ttent\nbgas\tbags\n')).toEqual([
      { text: 'tnet', correction: 'tent' },
      { text: 'bgas', correction: 'bags' },
    ]);
    expect(await read('spelling', 'tent\t12\nbags\t3\n')).toEqual([{ text: 'tent' }, { text: 'bags' }]);
    expect(await read('spelling', 'query,category\nred tent,camping\n')).toEqual([{ text: 'red tent' }]);
    expect(await read('spelling', 'PLAIN-2\tblue sofa\nPLAIN-3\tred tent\n')).toEqual([
      { text: 'blue sofa' },
      { text: 'red tent' },
    ]);
  });
});

describe('a query log', () => {
  const log = async (text, options = {}, name = 'log.txt') =>
    (await all(readQueryLog(fileOf(name, text), options))).map(({ query, count }) => `${query}=${count}`);

  it.each([
    ['tents, cheap\n\n#1 stove\n12" pan\n', {}],
    ['Query\n"tents, cheap"\n#1 stove\n"12"" pan"\n', {}],
    ['7\ttents, cheap\n8\t#1 stove\n9\t12" pan\n', {}],
    ['day,typed\n1,"tents, cheap"\n1,#1 stove\n2,12" pan\n', { column: 'Typed' }],
    [jsonLines(['tents, cheap', '#1 stove', '12" pan'].map((text, _id) => ({ _id, text }))), {}],
  ])('%j', async (text, options) =>
    expect(await log(text, options)).toEqual(['tents, cheap=1', '#1 stove=1', '12" pan=1']),
  );

  it.each([
    'red tent\t1200\nstove\t3\npan\t1',
    'red tent,1200\nstove,3\npan,1\n',
    'Top searches\nCount;Search term\n1.200;red tent\n3;stove\n1;pan\n',
  ])('with counts: %j', async (text) => expect(await log(text)).toEqual(['red tent=1200', 'stove=3', 'pan=1']));

  it.each([
    [
      'paris, france\nrome, italy\nquestion, answer\naustin, texas\n',
      ['paris, france=1', 'rome, italy=1', 'question, answer=1', 'austin, texas=1'],
    ],
    ['     12 red tent\n      3 stove\n', ['red tent=12', 'stove=3']],
    ['red tent\nsofa\t3\n', ['red tent=1', 'sofa=3']],
  ])('loses nothing of %j', async (text, queries) => expect(await log(text)).toEqual(queries));

  it('asks which column, under a header that it does not know', () =>
    expect(log('day,input\n2024-01-01,tent\n2024-01-02,stove\n')).rejects.toThrow(/--column/));

  it('that is a JSON array of strings', async () =>
    expect(await log('["red tent", "stove"]', {}, 'log.json')).toEqual(['red tent=1', 'stove=1']));

  it('names a column that is not there', () =>
    expect(log('a,b\n1,2\n', { column: 'typed' })).rejects.toThrow(/the column typed/));
});
