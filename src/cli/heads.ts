import { Argument, type Command, Option } from 'commander';
import { FEWEST_JUDGES } from '../collection/ladder/report.js';
import {
  BisonError,
  type FinetuneResult,
  finetuneModel,
  Heads,
  readExamples,
  type Task,
  type Understanding,
} from '../index.js';
import { TASKS } from '../text/tasks.js';
import type { RegimenOptions } from '../training/recipe.js';
import { asTask } from './progress.js';
import { fromEach, jsonOption, using, withTraining } from './shared.js';
import { outOf, outOption, percent, type Target } from './target.js';
import { aligned, count, note, printJson, printLines } from './terminal.js';

interface FinetuneFlags extends Target, RegimenOptions {
  train: string[];
  dev?: string[];
  label?: string;
  model?: string;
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

export function defineHeads(program: Command): void {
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
