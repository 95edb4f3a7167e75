import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { evaluate, readDocuments, readQrels, readQueries, readRun } from '../../dist/src/index.js';
import { all, cli, fileOf, freshPath, project } from '../support/helpers.js';

const DATA = process.env.BISON_DATA ?? project('../shared/data');
const data = (path: string) => join(DATA, path);

/** trec_eval's names for the measures that we have. */
function ourName(measure: string) {
  const [, kind, depth] = /^(ndcg|map|recip_rank|P|recall|set_P|set_recall)(?:(?:_cut)?_(\d+))?$/.exec(measure) ?? [];
  const name = { recip_rank: 'mrr', P: 'precision', set_P: 'precision', set_recall: 'recall' }[kind] ?? kind;
  return name && (depth ? `${name}@${depth}` : name);
}

describe.skipIf(!existsSync(DATA))('public data', () => {
  it.each([
    ['trec_eval-test', 'qrels.test', 'results.test', 'out.test.aq', {}],
    ['trec_eval-test', 'qrels.test', 'results.test', 'out.test.a', {}],
    ['trec_eval-test', 'qrels.test.with-comments', 'results.test', 'out.test', {}],
    ['trec_eval-test', 'qrels.test', 'results.trunc', 'out.test.aqc', {}],
    ['trec_eval-test', 'qrels.test', 'results.trunc', 'out.test.aqcM', { top: 100 }],
    ['trec_eval-test', 'qrels.rel_level', 'results.test', 'out.test.aql', { level: 2 }],
    ['trec_eval-test', 'qrels.comment.test', 'results.comment.test', 'out.comment.test', {}],
    ['metric-checks/dl-hard', 'dl_hard-passage.qrels', 'bm25.run', 'bm25.run.eval', { level: 2 }],
  ])(
    "%s: %s and %s give every figure of trec_eval's %s",
    async (folder, qrels, runFile, output, { top, level }: any) => {
      const figures = readFileSync(data(`${folder}/${output}`), 'utf8')
        .split('\n')
        .map((line) => line.split(/\s+/))
        .filter(([measure]) => ourName(measure))
        .map(([measure, query, value]) => ({ metric: ourName(measure), query, value: Number(value) }));
      const run = await readRun(data(`${folder}/${runFile}`));
      for (const [query, results] of top ? run : []) {
        run.set(query, new Map([...results].sort(([a, x], [b, y]) => y - x || (a < b ? 1 : -1)).slice(0, top)));
      }
      const metrics = [...new Set(figures.map(({ metric }) => metric))];
      const evaluation = evaluate(await readQrels(data(`${folder}/${qrels}`)), run, { metrics, level });
      const ours = new Map([
        ['all', evaluation.metrics],
        ...evaluation.perQuery.map(({ query, metrics }) => [query, metrics]),
      ]);
      expect(figures.length).toBeGreaterThan(10);
      expect(
        figures.filter(({ metric, query, value }) => !(Math.abs(ours.get(query)[metric] - value) <= 0.0000501)),
      ).toEqual([]);
    },
  );

  const meanOf = async (qrels: string, run: string, metric: string) =>
    JSON.parse((await cli(['eval', '--qrels', data(qrels), '--run', data(run), '--metrics', metric, '--json'])).stdout)
      .metrics[metric];

  it.each([
    ['bm25', 0.15906651549508694],
    ['monobert', 0.4026795162509449],
    ['monot5', 0.39044217687074834],
  ])('gives the published MS MARCO MRR@10 of %s', async (run, published) => {
    const folder = 'metric-checks/msmarco-mrr';
    expect(await meanOf(`${folder}/qrels.dev.small.tsv`, `${folder}/run.${run}.tsv`, 'mrr@10')).toBeCloseTo(
      published,
      14,
    );
  });

  it("gives each TREC DL run's recorded nDCG@10", async () => {
    const rows = [
      ...readFileSync(data('msmarco-dl/SOURCE.md'), 'utf8').matchAll(/^\| (\w+\.(dl\d\d)) \| ([\d.]+) \|/gm),
    ];
    expect(rows).toHaveLength(14);
    for (const [, run, year, figure] of rows) {
      expect((await meanOf(`msmarco-dl/qrels/${year}.tsv`, `msmarco-dl/runs/${run}.trec`, 'ndcg@10')).toFixed(4)).toBe(
        figure,
      );
    }
  });

  it("reads MS MARCO's own files as it reads their BEIR form", async () => {
    for (const folder of ['msmarco-dl', 'msmarco-doc-sample']) {
      const [native, beir] = [
        await all(readDocuments(data(`${folder}/native`))),
        await all(readDocuments(data(folder))),
      ];
      const words = (text) => text.trim().split(/\s+/).join(' ');
      expect(native.map(({ id, text }) => `${id} ${words(text)}`)).toEqual(
        beir.map(({ _id, text }) => `${_id} ${words(text)}`),
      );
    }
    expect(await readQrels(data('msmarco-official/qrels.dl19-passage.txt'))).toEqual(
      await readQrels(data('msmarco-dl/qrels/dl19.tsv')),
    );
    expect((await readQueries(data('msmarco-official/topics.msmarco-passage.dev-subset.txt'))).size).toBe(6980);
  });

  it("re-ranks BM25's top 100 of DL19 to an nDCG@10 of .72 or better", async () => {
    const index = freshPath();
    await cli(['index', data('msmarco-dl'), '--index', index, '--model', 'none']);
    const inputs = ['--run', data('msmarco-dl/runs/bm25.dl19.trec'), '--queries', data('msmarco-dl/queries.jsonl')];
    const run = await readRun(fileOf('run', (await cli(['rerank', ...inputs, '--index', index])).stdout));
    const { metrics } = evaluate(await readQrels(data('msmarco-dl/qrels/dl19.tsv')), run);
    expect(metrics['ndcg@10']).toBeGreaterThanOrEqual(0.72);
  });

  it('ranks cranfield at an nDCG@10 of .448 or better', async () => {
    const [name, floor, index] = ['cranfield', 0.448, freshPath()];
    expect((await cli(['index', data(name), '--index', index])).code).toBe(0);
    const { stdout } = await cli([
      'eval',
      '--index',
      index,
      '--queries',
      data(`${name}/queries.jsonl`),
      '--qrels',
      data(`${name}/qrels/test.tsv`),
      '--json',
    ]);
    expect(JSON.parse(stdout).metrics['ndcg@10']).toBeGreaterThanOrEqual(floor);
  });
});
