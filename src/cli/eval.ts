import { type Command, Option } from 'commander';
import {
  BisonError,
  compare,
  type EvaluateOptions,
  type Evaluation,
  evaluate,
  type Qrels,
  type Run,
  readQrels,
  readQueries,
  readRun,
  type SearchOptions,
} from '../index.js';
import { DEFAULT_METRICS } from '../metrics/evaluate.js';
import { parseMetric } from '../metrics/measures.js';
import { type Place, usingAny, withPlace } from './place.js';
import { commaList, decimal, jsonOption, type RerankFlags, reranking, withRanking, withRerank } from './shared.js';
import { aligned, note, printJson, printLines } from './terminal.js';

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
  json?: boolean;
}

type Named = Evaluation & { name: string };

/** How deep a metric without a depth looks, as in TREC. */
const FULL_DEPTH = 1000;

async function searchJudged(path: string, qrels: Qrels, flags: Flags): Promise<Run> {
  const { model, k, mode, filter, phrases, typos, metrics, rerank } = reranking(flags);
  const queries = [...(await readQueries(path))].filter(([id]) => qrels.has(id));
  // At least 100, as `search --queries` gives, so that ties at a metric's depth fall as they would in that run.
  const depth = Math.max(100, ...metrics.map((metric) => parseMetric(metric).depth ?? FULL_DEPTH));
  return usingAny(flags, { model }, async (collection) => {
    const run: Run = new Map();
    for await (const [id, results] of collection.run(queries, {
      k: k ?? depth,
      mode,
      filter,
      phrases,
      typos,
      rerank,
    })) {
      if (results.size > 0) run.set(id, results);
    }
    return run;
  });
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
      return (
        run.metrics[metric].toFixed(4) + (p === undefined ? '' : p < 0.001 ? ' (p<0.001)' : ` (p=${p.toFixed(3)})`)
      );
    };
    return [run.name, ...names.map(cell), ...Object.values(run.queries).map(String)];
  });
  return [
    ...(perQuery ? [...aligned([['run', 'query', ...names], ...queries]), ''] : []),
    ...aligned([['run', ...names, 'judged', 'in run', 'in both'], ...means]),
    ...(runs.length > 1 ? ['p: two-sided paired t-test against the first run.'] : []),
  ];
}

function report(runs: Named[], withQueries?: boolean): object {
  const described = runs.map((run, i) => {
    const { perQuery, ...means } = run;
    return { ...means, ...(withQueries && { perQuery }), ...(i > 0 && { comparison: compare(runs[0], run) }) };
  });
  return runs.length > 1 ? { ...described[0], runs: described } : described[0];
}

async function evalCommand(flags: Flags): Promise<void> {
  const index = flags.index ?? flags.name;
  const { run: files = [], queries, metrics, level, skipMissing, ignoreIdenticalIds } = flags;
  if ((index === undefined) !== (queries === undefined) || (index === undefined && files.length === 0)) {
    throw new BisonError(
      'BAD_OPTION',
      'eval: there is nothing to score. Give --run FILE, or both --index DIR and --queries FILE.',
    );
  }
  for (const metric of metrics) parseMetric(metric);
  const qrels = await readQrels(flags.qrels);
  const runs: Named[] = [];
  const score = (name: string, run: Run) => {
    const evaluation = evaluate(qrels, run, { metrics, level, skipMissing, ignoreIdenticalIds });
    const judged = [...run].some(([query, results]) => [...results.keys()].some((id) => qrels.get(query)?.has(id)));
    if (!judged)
      note(`${name}: none of its results is judged. Check that ${flags.qrels} is for the same documents and queries.`);
    runs.push({ name, ...evaluation });
  };
  for (const file of files) score(file, await readRun(file));
  if (index !== undefined && queries !== undefined) score(index, await searchJudged(queries, qrels, flags));
  await (flags.json ? printJson(report(runs, flags.perQuery)) : printLines(table(runs, flags.perQuery)));
}

export function defineEval(program: Command): void {
  const command = program
    .command('eval')
    .description('score runs, or an index, against judgments')
    .requiredOption('--qrels <file>', 'judgments in TREC, MS MARCO or BEIR form')
    .option('--run <file...>', 'runs in TREC or MS MARCO form; the first is the baseline')
    .option('--queries <file>', 'the queries to search an index for')
    .addOption(
      new Option('--metrics <list>', 'ndcg, ncg, mrr, map, recall or precision, each with an optional @depth')
        .argParser(commaList)
        .default(DEFAULT_METRICS, DEFAULT_METRICS.join()),
    )
    .option('-l, --level <grade>', 'the least grade that is relevant, except to ndcg and ncg (default: 1)', decimal)
    .option('--skip-missing', 'leave out judged queries that a run lacks, instead of scoring them 0')
    .option('--ignore-identical-ids', "drop a hit whose id is the query's own, as BEIR does")
    .option('--per-query', "print each query's scores too");
  withRanking(withRerank(withPlace(command)), 'as deep as the metrics look')
    .addOption(jsonOption())
    .action(evalCommand);
}
