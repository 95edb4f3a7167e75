import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { formatRun, readClicks, readDocuments, readQrels, readQueries, readRun } from '../dist/src/index.js';
import { all, fileOf, folderOf, jsonLines } from './support/helpers.js';

const read = (name, content, options = {}) => all(readDocuments(fileOf(name, content), options));

describe('documents', () => {
  const clean = [
    { id: '007', title: 'Tent, 12" pegs', price: 1249.5, on: '2024-02-13', sale: true },
    { id: '8', title: 'Café', price: 3, on: '2024-03-01', sale: false },
  ];
  const csv = 'id,title,price,on,sale\n007,"Tent, 12"" pegs",1249.5,2024-02-13,true\n8,Café,3,2024-03-01,false\n';

  it.each([
    ['a.jsonl', jsonLines(clean)],
    ['a.jsonl', `\ufeff\r\n${jsonLines(clean).replaceAll('\n', '\r\n\r\n').trim()}`],
    ['a.jsonl.gz', gzipSync(jsonLines(clean))],
    ['a.json', JSON.stringify(clean, null, 2)],
    ['a.json', jsonLines(clean)],
    ['a.jsonl', JSON.stringify(clean)],
    ['a.jsonl', jsonLines(clean).replaceAll('\n', '\r')],
    ['a.csv', csv],
    ['a.txt', csv],
    ['a.csv', `\ufeff${csv.replaceAll('\n', '\r\n')}`],
    ['a.csv', csv.replaceAll('\n', '\r')],
    ['a.csv', `[Stock list],,,,\nExported today\n\n${csv.replace('\n8', '\n,,,,\n\n8')}\n`],
    [
      'a.csv',
      'sep=;\nid;title;price;on;sale\n007;Tent, 12" pegs;1.249,50;13.02.2024;TRUE\n8;Café;3;01.03.2024;FALSE\n',
    ],
    [
      'a.csv',
      ',id, title, price, on, sale,\n0,007,"Tent, 12"" pegs","$1,249.50",2/13/2024,true,\n1,8, Café, $3.00, 3/1/2024, false,\n',
    ],
    [
      'a.tsv',
      'id\ttitle\tprice\ton\tsale\n007\tTent, 12" pegs\t1249.5\t13 Feb 2024\ttrue\n8\tCafé\t3\tMarch 1, 2024\tfalse\n',
    ],
  ])('read the same from %s (%#)', async (name, content) => expect(await read(name, content)).toEqual(clean));

  it('keep codes as text, and missing numbers as null', async () => {
    expect(await read('a.csv', 'ID,Title,zip,sku,size,n\n1,1984,02134,77,12,N/A\n2,300,94105,78,XL,5\n')).toEqual([
      { ID: '1', Title: '1984', zip: '02134', sku: '77', size: '12', n: null },
      { ID: '2', Title: '300', zip: '94105', sku: '78', size: 'XL', n: 5 },
    ]);
  });

  it('keep what typing would blur', async () => {
    expect(
      await read('a.csv', 'id,version,cost,build,day\n1,1.10,$5,2020.1.5,2/13/05\n2,1.1,€5,2020.1.6,3/1/99\n'),
    ).toEqual([
      { id: '1', version: '1.10', cost: '$5', build: '2020.1.5', day: '2005-02-13' },
      { id: '2', version: '1.1', cost: '€5', build: '2020.1.6', day: '1999-03-01' },
    ]);
  });

  it('read a quoted cell between spaces', async () => {
    expect(await read('a.csv', 'id, title\n1, "mug, red" \n')).toEqual([{ id: '1', title: 'mug, red' }]);
  });

  it('read prices with a word among them', async () => {
    const prices = (await read('a.csv', 'id,price\na,ask\nb,"$1,200"\nc,１２\n')).map(({ price }) => price);
    expect(prices).toEqual(['ask', 1200, 12]);
  });

  it.each(['01/02/2024', '1,234'])('do not guess at %s', async (cell) => {
    const onNote = vi.fn();
    expect(await read('a.csv', `id;x\na;${cell}\n`, { onNote })).toEqual([{ id: 'a', x: cell }]);
    expect(onNote).toHaveBeenCalledWith(expect.stringContaining(`"${cell}" in the column "x" can be read in two ways`));
  });

  it('survive a round trip through CSV', async () => {
    const cell = fc
      .string({ unit: fc.constantFrom('a', 'é', '"', ',', ';', '\t', '\n', ' ') })
      .map((text) => `x${text}x`);
    const property = fc.asyncProperty(
      fc.array(cell, { minLength: 1 }),
      fc.constantFrom(',', ';', '\t'),
      async (cells, delimiter) => {
        const texts = cells.map((text) =>
          delimiter === '\t' && text.includes('\n') ? text.replaceAll('\t', ' ') : text,
        );
        const rows = texts.map((text, i) => `${i}${delimiter}"${text.replaceAll('"', '""')}"\n`);
        expect(await read('a.csv', `id${delimiter}text\n${rows.join('')}`)).toEqual(
          texts.map((text, i) => ({ id: String(i), text })),
        );
      },
    );
    await fc.assert(property, { seed: 7, numRuns: 60 });
  });

  it("read MS MARCO's files, which have no quoting", async () => {
    expect(await read('collection.tsv.gz', gzipSync('0\t"open\rquote\u0085 , id, x\n1\t\n'))).toEqual([
      { id: '0', text: '"open\rquote\u0085 , id, x' },
      { id: '1', text: '' },
    ]);
    expect(await read('msmarco-docs.tsv', 'D1\thttp://a.example/b\tTitle\tBody\n')).toEqual([
      { id: 'D1', url: 'http://a.example/b', title: 'Title', text: 'Body' },
    ]);
  });

  it("read a BEIR folder's corpus alone", async () => {
    const folder = folderOf({ 'corpus.jsonl': jsonLines(clean), 'queries.jsonl': '{"_id":"q"}', 'README.md': '# Hi' });
    expect(await all(readDocuments(folder))).toEqual(clean);
  });

  it('read records that span chunks', async () => {
    const many = Array.from({ length: 3000 }, (_, id) => ({ id: String(id), text: `é${'中🙂'.repeat(id % 90)}` }));
    expect(await read('a.jsonl', jsonLines(many))).toEqual(many);
    expect(await read('a.json', JSON.stringify(many))).toEqual(many);
    expect(await read('a.csv', `id,text\n${many.map(({ id, text }) => `${id},${text}\n`).join('')}`)).toEqual(many);
  });

  it.each([
    ['a.jsonl', '{"id":1}\n\n{"id":', /a.jsonl, line 3: this is not JSON/],
    ['a.json', '[{"id":1},{"id":2}', /a.json, item 3: .*never closed/],
    ['a.json', '[{"id":1},{id:2}]', /a.json, item 2: this is not JSON/],
    ['a.csv', 'Title\nid,text\n1,"two\nlines"\n2,a,b\n', /a.csv, line 5: the row has 3 cells but the header has 2/],
    ['a.csv', 'id,text\n1,a\n2,"open\n3,b\n', /a.csv, line 3: a quote opens here/],
    ['a.csv', 'id,text,n\n1,a,5\nTotal,,5\n', /line 3: this looks like a row of totals/],
    ['a.csv', 'id,text,n\n1,"Unclosed,4\n2,24" door,5\n', /line 2: a quote opens here and runs over/],
    ['a.tsv', 'id\ttext\n1\t"Heavy shelf\n2\tlamp\n3\tpipe 12"\n', /line 2: a quote opens here and runs over/],
    ['a.csv', 'store,name,state\nS1,Boise,ID\nS2,Reno,NV\n', /line 1: there is no header/],
    ['a.json', '{\n  "products": [{"id": 1}]\n}', /an object is spread over several lines/],
    ['a.md', '> '.repeat(5000), /nests too deeply/],
    ['a.html', '<div>'.repeat(80_000), /nests too deeply/],
    ['a.csv', 'id,text,Text\n1,a,b\n', /two columns are named "text"/],
    ['a.tsv', 'sku\tname\nA1\tTent\n', /line 1: there is no header with a column "id" or "_id".*--id/],
    ['a.tsv', '1\tone\n2\ttwo\tthree\n', /line 2: the line has 3 cells, not 2/],
    ['a.csv', Buffer.from('id,text\n1,café\n', 'latin1'), /not UTF-8/],
    ['a.jsonl.gz', gzipSync(jsonLines(clean)).subarray(0, 40), /not a whole gzip file/],
    ['a.jsonl', `{"id":"${'x'.repeat(17e6)}`, /line 1: the line's length is over the limit/],
  ])('name the place of a fault in %s (%#)', (name, content, message) =>
    expect(read(name, content)).rejects.toThrow(message),
  );
});

describe('a folder of pages', () => {
  const site = folderOf({
    'index.html': `<title>Home &amp; away</title><nav><a href="guide/">Field guide</a> <a href="guide/tents.html">Next</a></nav>
      <main><h1>Welcome</h1><p>Read about <a href="guide/tents.html#poles">pitching <b>a</b> shelter</a>.</p><p>Or <a href="#top">stay</a>.</p>
      <script>hidden()</script><a href="https://example.org/notes.txt">elsewhere</a></main><footer>Legal</footer>`,
    'guide/README.md':
      '---\ntitle: "The guide"\n---\n# Ignored\n\nSee [Pitching a shelter](tents.md), [poles](/guide/tents) and [my notes](../my%20notes.txt).',
    'guide/tents.md': '# Tents\n\nUse *pegs*.',
    'my notes.txt': 'Plain\r\ntext',
    'logo.png': 'x',
    '.git/x.md': 'x',
  });

  it('gives each page its title, URL, main text and the text of links to it', async () => {
    const page = (id, title, anchor, text) => ({ id, title, url: id, anchor, text });
    expect(await all(readDocuments(site))).toEqual([
      page('guide/README.md', 'The guide', ['Field guide'], 'Ignored\nSee Pitching a shelter, poles and my notes.'),
      page('guide/tents.md', 'Tents', ['Pitching a shelter', 'poles'], 'Tents\nUse pegs.'),
      page('index.html', 'Home & away', [], 'Welcome\nRead about pitching a shelter.\nOr stay.\nelsewhere'),
      page('my notes.txt', 'my notes', ['my notes'], 'Plain\ntext'),
    ]);
  });

  it.each([
    [
      'a.html',
      '<h1>T</h1><div id="menu">Soup</div><section id="search">Find</section><div class="footer">Legal</div>',
      'T\nSoup\nFind',
    ],
    ['a.html', '<title>T</title><nav>Only this</nav>', 'Only this'],
    ['a.mdx', '+++\ntitle = "T"\n+++\nWrap it in a <script> tag.\n\nGiraffe', 'Wrap it in a tag.\nGiraffe'],
  ])('loses no content of %s (%#)', async (name, content, text) =>
    expect(await read(name, content)).toMatchObject([{ title: 'T', text }]),
  );

  it('can be one page', async () => {
    expect(await all(readDocuments(join(site, 'guide/tents.md')))).toMatchObject([{ id: 'tents.md', title: 'Tents' }]);
  });

  it('must have some', () =>
    expect(all(readDocuments(folderOf({ 'a.csv': '' })))).rejects.toThrow(/no HTML, Markdown or text pages/));
});

describe('queries, judgments and runs', () => {
  it.each([
    ['q.tsv', '01\tred "shoes\n__proto__\ttent, big\n'],
    ['q.jsonl', '{"_id":"01","text":"red \\"shoes","metadata":{}}\n{"_id":"__proto__","text":"tent, big"}'],
    ['q.csv', '\ufeffMy queries\r\n\r\nQuery;Query ID\r\n"red ""shoes";01\r\n;\r\ntent, big;__proto__\r\n'],
    [
      'q.txt',
      '<top>\n<num> Number: 01\n<title> red "shoes\n<desc> More\n</top>\n<top><num>__proto__</num><title>tent, big</title></top>',
    ],
  ])('read queries from %s', async (name, content) => {
    expect([...(await readQueries(fileOf(name, content)))]).toEqual([
      ['01', 'red "shoes'],
      ['__proto__', 'tent, big'],
    ]);
  });

  it.each([
    '# comment\nq 0 a#1 2\nq Q0 07 0\n',
    'q\t0\ta#1\t2\nq\t0\t07\t0\n',
    'query-id\tcorpus-id\tscore\r\nq\ta#1\t2\r\nq\t07\t0\r\n',
    'Judged in May\nDoc ID;Relevance;QID\na#1;2,0;q\n\n07;0;q\n',
    'q 0 a#1 2\rq 0 07 0\r',
    'q,a#1,2\nq,07,0\nq,07,0\n',
  ])('read judgments (%#)', async (content) => {
    expect(await readQrels(fileOf('qrels', content))).toEqual(
      new Map([
        [
          'q',
          new Map([
            ['a#1', 2],
            ['07', 0],
          ]),
        ],
      ]),
    );
  });

  it.each(['trec', 'msmarco'])('read back a run in %s form, in its order', async (format) => {
    const run = await readRun(
      fileOf(
        'run',
        formatRun(
          'q',
          new Map([
            ['b', 0.5],
            ['a', -1e-7],
          ]),
          format,
        ),
      ),
    );
    expect([...run.get('q')].sort((a, b) => b[1] - a[1]).map(([id]) => id)).toEqual(['b', 'a']);
  });

  it('refuse an id that would break a run line', () => {
    expect(() => formatRun('q', new Map([['a 1 9 x\nq Q0 b', 1]]))).toThrow(/white space/);
  });

  it.each([
    [readQrels, 'q 0 a 1\nq 0 b high\n', /line 2: the grade "high" is not a number/],
    [readQrels, 'q 0 a 1\nq 0 a 2\n', /line 2: .*already has a grade/],
    [readQrels, 'q Q0 a 1 9.5 tag\n', /line 1: .*does not fit/],
    [readQrels, '', /no judgments/],
    [readRun, 'q Q0 a 1 2 t\nq Q0 a 2 1 t\n', /line 2: .*already has a score/],
    [readRun, 'q 0 a 1\n', /does not fit/],
    [readQueries, '1\ta\n1\tb\n', /line 2: the query id "1" is used twice/],
    [readQueries, 'red shoes\tq1\n', /line 1: .*does not fit/],
    [readQueries, 'no id here\n', /line 1: .*an id, a tab and a query/],
  ])('name the line of a fault (%#)', (reader, content, message) =>
    expect(reader(fileOf('file', content))).rejects.toThrow(message),
  );
});

describe('click logs', () => {
  const expected = [
    { query: '12" pizza, thin', id: 'D7', count: 1200 },
    { query: '1984', id: '8', count: 1 },
  ];

  it.each([
    ['a.csv', 'query,id,count\n"12"" pizza, thin",D7,"1,200"\n1984,8,1\n'],
    [
      'a.csv',
      'Clicks in May\n\nClicks;Search term;Day;Product ID\r\n1.200;12" pizza, thin;1;D7\r\n;;;\r\n1,0;1984;2;8\r\n',
    ],
    ['a.csv', '"12"" pizza, thin",D7,1200\n1984,8\n'],
    ['a.tsv', '12" pizza, thin\tD7\t1200\n1984\t8\n'],
    ['a.tsv', '"12"" pizza, thin"\t"D7"\t"1.2E+03"\t\n"1984"\t"8"\t\t\n'],
    ['a.jsonl', '{"query":"12\\" pizza, thin","id":"D7","count":1200}\n{"query":1984,"id":8,"count":null}\n'],
  ])('reads %s of %j', async (name, text) => {
    expect(await all(readClicks(fileOf(name, text)))).toEqual(expected);
  });

  it('takes no query for a comment', async () => {
    expect(await all(readClicks(fileOf('a.tsv', '#10 screws\td1\n')))).toEqual([
      { query: '#10 screws', id: 'd1', count: 1 },
    ]);
  });

  it('reads ORCAS', async () => {
    const file = fileOf('orcas.tsv', '91\t"red shoes\tD7\thttps://example.org/a\n');
    expect(await all(readClicks(file))).toEqual([{ query: '"red shoes', id: 'D7', count: 1 }]);
  });

  it.each([
    ['query,id,count\nsecret,1,2.5\n', /line 2: the count is not a whole number/],
    ['query,id,clicked\nsecret,1,\n', /line 2: the count is empty, which could mean 0 or 1/],
    ['{"query":"a","id":1}\n{"query":secret}\n', /line 2: this is not JSON/],
    ['1,D7,secret\n', /line 1: the count is not a whole number/],
    ['a\t1\nsecret\n', /line 2: this does not fit\. Expected the columns query and id/],
  ])('refuses %j without quoting anyone', async (text, message) => {
    const error = await all(readClicks(fileOf('a.txt', text))).catch((thrown) => thrown);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain('secret');
  });
});
