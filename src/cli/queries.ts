import { Argument, type Command, Option } from 'commander';
import { FEWEST_JUDGES } from '../collection/ladder/report.js';
import { TASKS } from '../formats/examples.js';
import {
  BisonError,
  type FinetuneResult,
  finetuneModel,
  Heads,
  type PretrainModelOptions,
  type PretrainModelResult,
  type PretrainResult,
  pretrainModel,
  readClicks,
  readExamples,
  readQrels,
  readQueries,
  readQueryLog,
  type Task,
  type Understanding,
} from '../index.js';
import { OBJECTIVES } from '../queries/pretrain.js';
import type { RegimenOptions } from '../training/recipe.js';
import { decimal, fromEach, jsonOption, using, wholeNumber, withTraining } from './shared.js';
import { aligned, arrow, asTask, count, note, printJson, printLines } from './terminal.js';

interface Target {
  index?: string;
  out?: string;
  json?: boolean;
}

interface PretrainFlags extends Target, Omit<PretrainModelOptions, 'queries' | 'out'> {
  queries: string[];
  column?: string;
  clicks?: string[];
  qrels?: string;
}

interface FinetuneFlags extends Target, RegimenOptions {
  train: string[];
  dev?: string[];
  label?: string;
  model?: string;
}

const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

function outOf(command: string, out: string | undefined): string {
  if (out === undefined)
    throw new BisonError('BAD_OPTION', `${command}: say where the result goes, with --index DIR or --out DIR.`);
  return out;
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

function scoreLine({ scores, examples }: FinetuneResult): string {
  if (!scores) return 'too few to hold any out and score it';
  const figures = Object.entries(scores).flatMap(([name, value]) =>
    typeof value === 'number'
      ? [`${{ f1: 'F1', changed: 'right queries changed' }[name] ?? name} ${percent(value)}`]
      : [],
  );
  return `${figures.join(', ')} on ${examples.dev.toLocaleString('en')} others`;
}

async function finetune(
  task: Task,
  { index, out, json, train, dev, label, ...settings }: FinetuneFlags,
): Promise<void> {
  const read = (files: string[]) => fromEach(files, (file) => readExamples(task, file, { label }));
  const options = { task, train: read(train), dev: dev && read(dev), ...settings };
  const result = await (index === undefined
    ? asTask((control) => finetuneModel({ ...options, ...control, out: outOf('finetune', out) }))
    : using(index, {}, (collection) => asTask((control) => collection.finetune({ ...options, ...control }))));
  if (result.examples.dev < FEWEST_JUDGES)
    note('Too few examples were held out for the score to mean much. Give some with --dev.');
  if (result.done < 0.9)
    note(`There was time for only ${percent(result.done)} of the training. More --minutes would make a better head.`);
  if (json) return printJson(result);
  return printLines([
    `${index ?? out}: ${task} learned from ${count(result.examples.train, 'example')}; ${scoreLine(result)}.`,
  ]);
}

async function understood(
  query: string,
  { index, model }: { index?: string; model?: string[] },
): Promise<Understanding> {
  if (index !== undefined) return using(index, {}, (collection) => collection.understand(query));
  if (!model)
    throw new BisonError('BAD_OPTION', 'understand: say whose heads to use, with --index DIR or --model DIR.');
  const heads = await Heads.open(model);
  return heads.understand(query).finally(() => heads.close());
}

async function understand(words: string[], flags: Target & { model?: string[] }): Promise<void> {
  const result = await understood(words.join(' '), flags);
  if (flags.json) return printJson(result);
  const { entities = [], intent, correction } = result;
  const rows = [
    ...entities.map(({ type, text, start, end, score }) => [
      'entity',
      `${type}: ${text} (${start} to ${end})`,
      score.toFixed(2),
    ]),
    ...(intent ? [['intent', intent.label, intent.score.toFixed(2)]] : []),
    ...(correction ? [['correction', correction]] : []),
  ];
  if (rows.length === 0) note('Nothing found. Entities and intents need heads, which "bison-search finetune" trains.');
  return printLines(aligned(rows));
}

export function defineQueries(program: Command): void {
  const outOption = () => new Option('--out <dir>', 'or a new folder for a model of its own').conflicts('index');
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

  const finetuning = program
    .command('finetune')
    .description('train a head that finds entities, tells intents or corrects spelling')
    .addArgument(new Argument('<task>').choices(TASKS))
    .requiredOption('--train <file...>', 'CoNLL for ner; otherwise a query and its intent or correction on each line')
    .option('--dev <file...>', 'to score it on (default: a tenth of --train)')
    .option('--label <column>', 'the column of intents or corrections, if it has none of the usual names')
    .option(
      '--model <name|dir>',
      "the encoder to start from (default: the collection's query tower, or the base model)",
    )
    .option('--index <dir>', 'the collection that gets the head')
    .addOption(outOption());
  withTraining(finetuning).addOption(jsonOption()).action(finetune);

  program
    .command('understand')
    .description("show a query's entities, intent and correction")
    .argument('<query...>')
    .option('--index <dir>', 'the collection whose heads to use')
    .addOption(
      new Option('--model <dir>', 'or what finetune saved; repeat it for each head')
        .argParser((folder, earlier: string[] = []) => [...earlier, folder])
        .conflicts('index'),
    )
    .addOption(jsonOption())
    .action(understand);
}
