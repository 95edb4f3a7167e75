import { type Command, Option } from 'commander';
import { FEWEST_JUDGES } from '../collection/ladder/report.js';
import {
  type PretrainModelOptions,
  type PretrainModelResult,
  type PretrainResult,
  pretrainModel,
  readClicks,
  readQrels,
  readQueries,
  readQueryLog,
} from '../index.js';
import { OBJECTIVES } from '../queries/pretrain.js';
import { asTask } from './progress.js';
import { decimal, fromEach, jsonOption, using, wholeNumber, withTraining } from './shared.js';
import { outOf, outOption, percent, type Target } from './target.js';
import { arrow, count, note, printJson, printLines } from './terminal.js';

interface PretrainFlags extends Target, Omit<PretrainModelOptions, 'queries' | 'out'> {
  queries: string[];
  column?: string;
  clicks?: string[];
  qrels?: string;
}

function stageLines({ input: { rows, unusable, overLimit }, stages }: PretrainModelResult): string[] {
  if (unusable > 0)
    note(
      `Left out ${unusable.toLocaleString('en')} of ${count(rows, 'row')}, whose queries are empty, too long or counted 0 times.`,
    );
  if (overLimit > 0) note(`Left out ${count(overLimit, 'row')}, since the log is over the limit.`);
  return stages.map(
    ({ objective, steps, loss, seconds }) =>
      `${objective.padEnd(12)} ${count(steps, 'step')}, loss ${loss.toFixed(3)}, ${Math.round(seconds)} s`,
  );
}

function verdictLines(index: string, { outcome, input, overlap, ndcg, share = 1 }: PretrainResult): string[] {
  const verdict = {
    adopted: 'adopted as the query tower. "bison-search rollback" undoes it.',
    worse: 'nothing changed: the new tower ranks worse.',
    'too different':
      "nothing changed: the new tower's top 10 differs too much to adopt without judgments. Give those of 120 queries or more, with --clicks or --qrels.",
    'too little data': `nothing changed: ${count(input.queries, 'distinct query is', 'distinct queries are')} too little data to judge by. It takes about ${6 * FEWEST_JUDGES}.`,
  }[outcome];
  return [
    ...(overlap
      ? [
          `top 10 kept  hybrid ${percent(overlap.hybrid)}, semantic ${percent(overlap.semantic)}, on ${overlap.queries} held-out queries${share < 1 ? `, with ${100 * share}% of the change` : ''}`,
        ]
      : []),
    ...(ndcg ? [`nDCG@10      hybrid ${arrow(ndcg.hybrid)}, semantic ${arrow(ndcg.semantic)}`] : []),
    `${index}: ${verdict}`,
  ];
}

async function judgmentsIn({ queries, qrels, clicks }: PretrainFlags) {
  if (clicks) return { clicks: fromEach(clicks, readClicks) };
  if (qrels === undefined) return undefined;
  const texts = await Promise.all(queries.map(readQueries));
  return { queries: new Map(texts.flatMap((some) => [...some])), qrels: await readQrels(qrels) };
}

async function pretrain(flags: PretrainFlags): Promise<void> {
  const { index, out, json, queries: files, column, clicks: _clicks, qrels: _qrels, model, ...options } = flags;
  const queries = fromEach(files, (file) => readQueryLog(file, { column }));
  if (index === undefined) {
    const result = await asTask((task) =>
      pretrainModel({ queries, out: outOf('pretrain', out), model, ...options, ...task }),
    );
    const lines = [
      ...stageLines(result),
      `${out}: pre-trained on ${count(result.input.queries, 'distinct query', 'distinct queries')}, for "bison-search finetune --model".`,
    ];
    return json ? printJson(result) : printLines(lines);
  }
  const result = await using(index, { model }, async (collection) => {
    const judgments = await judgmentsIn(flags);
    return asTask((task) => collection.pretrain({ queries, judgments, ...options, ...task }));
  });
  const lines = [...stageLines(result), ...verdictLines(index, result)];
  return json ? printJson(result) : printLines(lines);
}

export function definePretrain(program: Command): void {
  const pretraining = program
    .command('pretrain')
    .description("pre-train a collection's query tower, or an encoder for finetune, on a query log")
    .requiredOption('--queries <file...>', 'a query on each line, or a table; counts are optional')
    .option('--column <name>', "the queries' column, if it has none of the usual names")
    .option('--index <dir>', 'the collection whose query tower to train')
    .addOption(outOption())
    .addOption(new Option('--objective <name>', '(default: etc)').choices(OBJECTIVES))
    .option('--generator <name|dir>', 'a masked language model (default: one is trained first)')
    .option('--typos <x>', 'the share of queries that are also misspelt', decimal)
    .option('--layers <n>', 'keep this many layers; with --index, distil a faster tower', wholeNumber)
    .addOption(new Option('--clicks <file...>', 'to judge the new tower by').conflicts(['out', 'qrels']))
    .addOption(new Option('--qrels <file>', 'or judgments of the ids in --queries').conflicts('out'))
    .option('--model <name|dir>', "the model to start from; with --index, where the index's model has moved")
    .addOption(new Option('--from-scratch', "take only that model's shape").conflicts('index'))
    .addOption(
      new Option('--vocabulary <n>', 'from scratch: first learn this many pieces')
        .argParser(wholeNumber)
        .conflicts('index'),
    )
    .option('--steps <n>', 'the most steps in each stage', wholeNumber);
  withTraining(pretraining).addOption(jsonOption()).action(pretrain);
}
