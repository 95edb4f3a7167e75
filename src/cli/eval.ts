import { writeFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import { quote, reason } from '../../index/errors.js';
import {
  BisonError,
  compare,
  type EvaluateOptions,
  type Evaluation,
  evaluate,
  formatReport,
  type Qrels,
  type ReportOptions,
  type Run,
  readQrels,
  readQueries,
  readRun,
  type SearchOptions,
} from '../index.js';
import { DEFAULT_METRICS } from '../metrics/evaluate.js';
import { parseMetric } from '../metrics/measures.js';
import { formatP } from '../metrics/significance.js';
import { type AnyCollection, type Place, usingAny, withPlace } from './place.js';
import { commaList, decimal, jsonOption, type RerankFlags, reranking, withRanking, withRerank } from './shared.js';
import { aligned, labelOf, note, printJson, printLines } from './terminal.js';

interface Flags
  extends EvaluateOptions,
    RerankFlags,
    Place,
    Pick<SearchOptions, 'k' | 'mode' | 'filter' | 'phrases' | 'typos'> {
  qrels: string;
  run?: string[];
  queries?: string;
  model?: string;
  metrics: string[];
  perQuery?: boolean;
  report?: string;
  json?: boolean;
}

type Named = Evaluation & { name: string };

/** How deep a metric without a depth looks, as in TREC. */
const FULL_DEPTH = 1000;

async function searchJudged(
  collection: AnyCollection,
  queries: Map<string, string>,
  qrels: Qrels,
  flags: Flags,
): Promise<Run> {
  const { k, mode, filter, phrases, typos, metrics, rerank } = reranking(flags);
  const judged = [...queries].filter(([id]) => qrels.has(id));
  // At least 100, as `search --queries` gives, so that ties at a metric's depth fall as they would in that run.
  const depth = Math.max(100, ...metrics.map((metric) => parseMetric(metric).depth ?? FULL_DEPTH));
  const run: Run = new Map();
  for await (const [id, results] of collection.run(judged, { k: k ?? depth, mode, filter, phrases, typos, rerank })) {
    if (results.size > 0) run.set(id, results);
  }
  return run;
}

async function writeReport(
  path: string,
  qrels: Qrels,
  runs: [string, Run][],
  options: ReportOptions,
  collection?: AnyCollection,
) {
  const fields = (await collection?.info())?.fields.map(({ name }) => name) ?? [];
  const label = async (id: string) => labelOf(await collection?.get(id), fields);
  await writeFile(path, await formatReport(qrels, runs, { ...options, labelOf: label })).catch((error) => {
    throw new BisonError('BAD_OPTION', `--report: ${reason(error)}. Name a file in a folder that exists.`);
  });
  note(`Wrote ${path}.`);
}

function table(runs: Named[], perQuery?: boolean): string[] {
  const [baseline] = runs;
  const names = Object.keys(baseline.metrics);
  const queries = runs.flatMap(({ name, perQuery: rows }) =>
    rows.map(({ query, metrics }) => [name, query, ...names.map((metric) => metrics[metric].toFixed(4))]),
  );
  const means = runs.map((run) => {
    const tests = run === baseline ? undefined : compare(baseline, run);
    const cell = (metric: string) => {
      const p = tests?.[metric].p;
      return run.metrics[metric].toFixed(4) + (p === undefined ? '' : ` (${formatP(p)})`);
    };
    return [run.name, ...names.map(cell), ...Object.values(run.queries).map(String)];
  });
  return [
    ...(perQuery ? [...aligned([['run', 'query', ...names], ...queries]), ''] : []),
    ...aligned([['run', ...names, 'judged', 'in run', 'in both'], ...means]),
    ...(runs.length > 1 ? ['p: two-sided paired t-test against the first run.'] : []),
  ];
}

function asJson(runs: Named[], withQueries?: boolean): object {
  const described = runs.map((run, i) => {
    const { perQuery, ...means } = run;
    return { ...means, ...(withQueries && { perQuery }), ...(i > 0 && { comparison: compare(runs[0], run) }) };
  });
  return runs.length > 1 ? { ...described[0], runs: described } : described[0];
}

async function evalCommand(flags: Flags): Promise<void> {
  const index = flags.index ?? flags.name;
  const { run: files = [], report, metrics, level, skipMissing, ignoreIdenticalIds } = flags;
  if (index === undefined ? files.length === 0 : flags.queries === undefined) {
    throw new BisonError(
      'BAD_OPTION',
      'eval: there is nothing to score. Give --run FILE, or both --index DIR and --queries FILE.',
    );
  }
  // A slip such as "--report run.trec" would otherwise overwrite a run.
  if (report !== undefined && !/\.html?$/i.test(report))
    throw new BisonError('BAD_OPTION', `--report: ${quote(report)} is not a page. Give a name that ends in .html.`);
  for (const metric of metrics) parseMetric(metric);
  const scoring = { metrics, level, skipMissing, ignoreIdenticalIds };
  const qrels = await readQrels(flags.qrels);
  const queries = flags.queries === undefined ? undefined : await readQueries(flags.queries);
  const runs: [string, Run][] = [];
  for (const file of files) runs.push([file, await readRun(file)]);

  const score = ([name, run]: [string, Run]): Named => {
    const judged = [...run].some(([query, results]) => [...results.keys()].some((id) => qrels.get(query)?.has(id)));
    if (!judged)
      note(`${name}: none of its results is judged. Check that ${flags.qrels} is for the same documents and queries.`);
    return { name, ...evaluate(qrels, run, scoring) };
  };
  const finish = async (collection?: AnyCollection) => {
    if (collection && queries) runs.push([index as string, await searchJudged(collection, queries, qrels, flags)]);
    const scored = runs.map(score);
    await (flags.json ? printJson(asJson(scored, flags.perQuery)) : printLines(table(scored, flags.perQuery)));
    if (report !== undefined) await writeReport(report, qrels, runs, { ...scoring, queries }, collection);
  };
  await (index === undefined ? finish() : usingAny(flags, { model: flags.model }, finish));
}

export function defineEval(program: Command): void {
  const command = program
    .command('eval')
    .description('score runs, or an index, against judgments')
    .requiredOption('--qrels <file>', 'judgments in TREC, MS MARCO or BEIR form')
    .option('--run <file...>', 'runs in TREC or MS MARCO form; the first is the baseline')
    .option('--queries <file>', 'the queries to search an index for, and to show in a report')
    .addOption(
      new Option('--metrics <list>', 'ndcg, ncg, mrr, map, recall or precision, each with an optional @depth')
        .argParser(commaList)
        .default(DEFAULT_METRICS, DEFAULT_METRICS.join()),
    )
    .option('-l, --level <grade>', 'the least grade that is relevant, except to ndcg and ncg (default: 1)', decimal)
    .option('--skip-missing', 'leave out judged queries that a run lacks, instead of scoring them 0')
    .option('--ignore-identical-ids', "drop a hit whose id is the query's own, as BEIR does")
    .option('--per-query', "print each query's scores too")
    .option('--report <file.html>', 'also write a page of wins, losses and the worst queries');
  withRanking(withRerank(withPlace(command)), 'as deep as the metrics look')
    .addOption(jsonOption())
    .action(evalCommand);
}
