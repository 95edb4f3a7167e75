import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { CATALOGUE, cli, fileOf, freshPath, open, project } from './support/helpers.js';

const shop = freshPath();
const [queries, qrels] = [project('examples/queries.tsv'), project('examples/qrels.txt')];
const json = async (args: string[]) => JSON.parse((await cli([...args, '--json'])).stdout);
let indexing;
beforeAll(async () => {
  indexing = await cli(['index', CATALOGUE, '--index', shop]);
});

describe('the command line', () => {
  it('says what it indexed and how it took the fields', () => {
    expect(indexing).toMatchObject({ code: 0, stdout: `${shop}: 28 added.\n` });
    expect(indexing.stderr).toContain('Id: id. Searched: title, description, category, tags. For filters only: price.');
  });

  it("prints the library's result", async () => {
    const options = { k: 3, filter: { price: { lt: 100 } }, explain: true };
    const printed = await json([
      'search',
      'cold hands',
      '--index',
      shop,
      '-k',
      '3',
      '--filter',
      JSON.stringify(options.filter),
      '--explain',
    ]);
    expect(printed).toEqual(await (await open({}, shop)).search('cold hands', options));
  });

  it('explains a score in words', async () => {
    const { stdout } = await cli(['search', 'family', 'tent', '--index', shop, '-k', '1', '--explain']);
    expect(stdout).toMatch(
      /^Word weights: family [\d.]+, tent [\d.]+\n 1 {2}1.000 {2}TN-460 {2}Basecamp Family Tent\n +keyword +0.4\d\d .*\n +semantic +0.5\d\d /,
    );
  });

  it('scores an index as it scores the run from it, and compares runs', async () => {
    const run = async (mode) =>
      fileOf('run', (await cli(['search', '--queries', queries, '--index', shop, '--mode', mode])).stdout);
    const [semantic, keyword] = [await run('semantic'), await run('keyword')];
    const direct = await json(['eval', '--qrels', qrels, '--index', shop, '--queries', queries, '--mode', 'semantic']);
    const { metrics, runs } = await json(['eval', '--qrels', qrels, '--run', semantic, keyword, '--per-query']);
    expect(metrics).toEqual(direct.metrics);
    expect(runs[0].perQuery).toHaveLength(8);
    expect(runs[1].comparison['ndcg@10'].difference).toBeCloseTo(runs[1].metrics['ndcg@10'] - metrics['ndcg@10'], 12);
    expect((await cli(['eval', '--qrels', qrels, '--run', semantic, keyword])).stdout).toMatch(
      /judged {2}in run {2}in both\n.* 8 +8 +8\n.*\(p[=<]/,
    );
  });

  it('looks after an index', async () => {
    const [index, copy] = [freshPath(), freshPath()];
    const input = 'SKU;Name\n007;Tent\n008;Stove;extra\n009;Lamp\n';
    const first = await cli(
      ['index', '-', '--index', index, '--id', 'sku', '--model', 'none', '--skip-bad', '--sync'],
      { input },
    );
    expect(first.stderr).toMatch(/Skipped standard input, line 3: the row has 3 cells[\s\S]*Nothing was removed/);
    expect((await cli(['delete', '009', '1', '--index', index])).stdout).toContain('1 deleted, 1 not found');
    expect((await cli(['refresh', '--index', index, '--fields', 'name^3'])).code).toBe(0);
    expect((await cli(['backup', '--index', index, '--out', copy])).code).toBe(0);
    expect(await json(['info', '--index', copy])).toMatchObject({
      documents: 1,
      fields: [{ name: 'name', weight: 3 }],
    });
    expect(await json(['check', '--index', copy])).toEqual({ documents: 1, passages: 0, graph: 'none' });
    expect(JSON.parse((await cli(['get', '007', '--index', copy])).stdout)).toEqual({ SKU: '007', Name: 'Tent' });
  });

  it("keeps a document's control codes from the terminal", async () => {
    const index = freshPath();
    await cli(['index', '-', '--index', index, '--model', 'none'], {
      input: JSON.stringify({ id: 'a\u001b[2J', title: 'tent\n 2 forged\u009b' }),
    });
    expect((await cli(['search', 'tent', '--index', index])).stdout).toMatch(
      /^ 1 {2}[\d.]+ {2}a \[2J {2}tent {2}2 forged\n$/,
    );
  });
});

describe('bad input', () => {
  it.each([
    [['index', 'absent.jsonl'], /absent.jsonl: there is no such file/],
    [['index', fileOf('a.jsonl', '{"id":"new"}\n{broken')], /a.jsonl, line 2: this is not JSON/],
    [['index', fileOf('a.jsonl', '{"id":1}\n{"id":"1"}')], /line 2: the id "1" is also at .*line 1/],
    [['index', fileOf('a.jsonl', '{"name":"x"}')], /line 1: there is no "id".*--id/],
    [['index', CATALOGUE, '--modle', 'none'], /unknown option '--modle'/],
    [['index', CATALOGUE, '--passages', '0'], /passages cannot be 0/],
    [['index', CATALOGUE, '--fields', 'titel'], /fields/],
    [
      ['index', CATALOGUE, '--model', join(fileOf('config.json', '{"model_type":"t5"}'), '..')],
      /type "t5" are not supported/,
    ],
    [['search', 'tent', '--filter', '{price}'], /not JSON/],
    [['search', 'tent', '-k', 'ten'], /whole number/],
    [['search'], /either a query or --queries/],
    [['eval', '--qrels', qrels, '--queries', queries, '--metrics', 'f1'], /no metric "f1"/],
  ])('gets one line, and changes nothing (%#)', async (args, message) => {
    const absent = freshPath();
    const before = readFileSync(join(shop, 'index.sqlite'));
    for (const result of await Promise.all([shop, absent].map((index) => cli([...args, '--index', index])))) {
      expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(/^bison-search: [^\n]*\n$/) });
      expect(result.stderr).toMatch(message);
    }
    expect(readFileSync(join(shop, 'index.sqlite')).equals(before)).toBe(true);
    expect((await (await open({}, shop)).info()).documents).toBe(28);
    expect(existsSync(absent)).toBe(false);
  });

  it.each([['search', 'tent'], ['info'], ['check'], ['delete', 'a'], ['refresh']])(
    'to %s creates no index',
    async (...args) => {
      const absent = freshPath();
      expect((await cli([...args, '--index', absent])).stderr).toContain('there is no index here');
      expect(existsSync(absent)).toBe(false);
    },
  );
});
