import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { exportIndex, Reranker } from '../../dist/src/index.js';
import {
  catalogue,
  cli,
  fileOf,
  filled,
  folderOf,
  freshPath,
  ids,
  KEYWORD,
  open,
  project,
  scores,
  script,
} from '../support/helpers.js';
import { randomDocuments } from '../support/random.js';
import { tinyModelFiles } from '../support/tiny-model.js';

const CROSS_ENCODER = 'cross-encoder/ms-marco-MiniLM-L6-v2';

async function reranker(model = undefined, options = {}) {
  const opened = await Reranker.open(model, options);
  onTestFinished(() => opened.close());
  return opened;
}

describe('a reranker', () => {
  const { pairs } = JSON.parse(readFileSync(project('test/fixtures/reference.json'), 'utf8'));

  it.each([
    ['fp32', 0.001],
    ['int8', 0.5],
  ])("gives sentence-transformers' logits in %s", async (precision, tolerance) => {
    const model = await reranker(undefined, { precision });
    expect(pairs).toHaveLength(12);
    for (const [query, text, logit] of pairs)
      expect(Math.abs((await model.rerank(query, [text]))[0].score - logit)).toBeLessThan(tolerance);
  });

  it('reads to the end of a long document, and takes any objects', async () => {
    const filler = (sentences) => 'The committee went over the budget once more. '.repeat(sentences);
    const candidates = [
      {},
      { title: 'Minutes', body: filler(100) },
      { title: 'Minutes', body: `${filler(100)} A kettle is descaled with vinegar.` },
      { title: 'Minutes', body: `${filler(900)} A kettle is descaled with vinegar.` },
    ];
    const ranked = await (await reranker()).rerank('how to descale a kettle', candidates);
    expect(new Set(ranked.slice(0, 2).map(({ index }) => index))).toEqual(new Set([2, 3]));
    expect(ranked.map(({ document }) => document)).toEqual(ranked.map(({ index }) => candidates[index]));
  });

  it('reads nested text by path, and refuses candidates in which it finds none', async () => {
    const [model, hits] = [await reranker(), ['Wool socks', 'A steel kettle'].map((text) => ({ _source: { text } }))];
    await expect(model.rerank('kettle', hits)).rejects.toThrow(/no candidate has any text/);
    expect((await model.rerank('kettle', hits, { fields: ['_source.text'] }))[0].index).toBe(1);
  });

  it('does not keep a process alive that forgets to close it', async () => {
    const { done } = script(`
      const films = await Collection.open('${freshPath()}', { model: 'none' });
      await films.add([{ id: 'a', text: 'red' }]);
      console.log((await films.search('red', { rerank: true })).hits.length);`);
    expect(await done).toMatchObject({ code: 0, stdout: '1\n' });
  });

  it('is refused as the model of an index', async () => {
    await expect((await open({ model: CROSS_ENCODER })).add(catalogue())).rejects.toThrow(/cross-encoder/);
  });
});

describe('re-ranking in a collection', () => {
  const folder = freshPath();
  let shop;
  beforeAll(async () => {
    shop = await filled(catalogue(), {}, folder);
  });

  it("orders a search's head by the model's scores, in pages that agree", async () => {
    const options = { rerank: { depth: 5 }, explain: true };
    const plain = (await shop.search('keep my drink hot')).hits;
    const expected = await (await reranker()).rerank(
      'keep my drink hot',
      plain.slice(0, 5).map(({ document }) => document),
    );
    const { hits } = await shop.search('keep my drink hot', options);
    expect(hits.slice(0, 5).map(({ id, score }) => [id, score])).toEqual(
      expected.map(({ document, score }) => [document.id, score]),
    );
    expect(hits.slice(5).map(({ id }) => id)).toEqual(plain.slice(5).map(({ id }) => id));
    for (const { score, explanation } of hits)
      expect(Object.values(explanation).reduce((sum, { part }: any) => sum + part, 0)).toBeCloseTo(score, 9);
    const pages = [0, 3, 6].map((offset) => scores(shop, 'keep my drink hot', { ...options, offset, k: 3 }));
    expect((await Promise.all(pages)).flat()).toEqual(hits.slice(0, 9).map(({ id, score }) => [id, score]));
  });

  it('keeps a document that the query names first', async () => {
    expect(await ids(shop, 'SK-012', { rerank: true, k: 1 })).toEqual(['SK-012']);
  });

  it('orders by the stored vectors as semantic search does, and by the same towers once they are exported', async () => {
    const semantic = await scores(shop, 'cold hands', { mode: 'semantic', k: 28 });
    const candidates = catalogue().map(({ id }) => id);
    const by = async (model) =>
      (await shop.rerank('cold hands', candidates, { model })).map(({ id, score }) => [id, score]);
    expect(await by('towers')).toEqual(semantic);
    const out = freshPath();
    await cli(['export', '--index', folder, '--to', 'safetensors', '--out', out]);
    const again = new Map(await by(out));
    for (const [id, score] of semantic) expect(again.get(id)).toBeCloseTo(score, 2);
  });

  it('re-orders a run file, and says what is wrong with one', async () => {
    const queries = fileOf('queries.tsv', 'q\tcold fingers\n');
    const rerank = (run, ...more) =>
      cli(['rerank', '--run', fileOf('run', run), '--queries', queries, '--index', folder, ...more]);
    const run = 'q\tGL-088\t2\nq\tHL-350\t1\nq\tSK-012\t3\n';
    expect((await rerank(run)).stdout).toMatch(/^q Q0 GL-088 1 /);
    expect((await rerank(run, '--depth', '1', '--format', 'msmarco')).stdout).toBe(
      'q\tHL-350\t1\nq\tGL-088\t2\nq\tSK-012\t3\n',
    );
    expect((await rerank('q\tabsent\t1\n')).stderr).toMatch(/no document "absent"/);
    expect((await rerank('r\tGL-088\t1\n')).stderr).toMatch(/no query "r"/);
  });

  it('refuses what makes no sense', async () => {
    await expect(shop.rerank('a', ['GL-088', 'GL-088'])).rejects.toThrow(/given twice/);
    await expect(shop.search('a', { rerank: { depth: 0 } })).rejects.toThrow(/rerank.depth cannot be 0/);
    await expect((await filled(catalogue(), KEYWORD)).rerank('a', 'GL-088', { model: 'towers' })).rejects.toThrow(
      /no model/,
    );
  });
});

describe('files for Elasticsearch', () => {
  it('have a mapping for each field of each record, and a template that is JSON once it is filled', async () => {
    const [folder, out] = [freshPath(), freshPath()];
    await filled(randomDocuments(50, 1, 300), { model: folderOf(tinyModelFiles()) }, folder);
    expect(await exportIndex(folder, { to: 'elasticsearch', out, name: 'shop' })).toMatchObject({ sent: 50 });
    const read = (file) => readFileSync(`${out}/${file}`, 'utf8');
    const { properties, dynamic_templates } = JSON.parse(read('index.json')).mappings;
    const prefixes = dynamic_templates.map((template) => Object.values<any>(template)[0].match.slice(0, -1));
    const lines = read('data/000001.ndjson')
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(lines).toHaveLength(100);
    for (const record of lines.filter((_, i) => i % 2)) {
      expect(
        Object.keys(record).filter((name) => !properties[name] && !prefixes.some((prefix) => name.startsWith(prefix))),
      ).toEqual([]);
      for (const { vector } of record.passages) expect(vector).toHaveLength(properties.passages.properties.vector.dims);
    }
    const { source, params } = JSON.parse(read('query.json'));
    const { rescore } = JSON.parse(source.replace('{{#toJson}}vector{{/toJson}}', JSON.stringify(params.vector)));
    expect(rescore.query.rescore_query.nested.query.script_score.script.params.vector).toEqual(
      lines[1].passages[0].vector,
    );
  });
});
