import { type Command, Option } from 'commander';
import { FEWEST_JUDGES } from '../collection/ladder/report.js';
import {
  BisonError,
  type Rung,
  type RungReport,
  readClicks,
  readDocuments,
  readQrels,
  readQueries,
  readTriples,
  type TrainResult,
  trainModel,
} from '../index.js';
import type { TrainingOptions } from '../training/recipe.js';
import { asTask } from './progress.js';
import { commaList, fromEach, indexOption, jsonOption, using, withTraining } from './shared.js';
import { arrow, count, note, printJson, printLines } from './terminal.js';

interface Flags extends TrainingOptions {
  index?: string;
  clicks?: string[];
  queries?: string;
  qrels?: string;
  rungs?: Rung[];
  triples?: string;
  collection?: string;
  out?: string;
  model?: string;
  preset?: 'paper';
  json?: boolean;
}

const GUARDS = { unclicked: 'without clicks', named: 'by name', keyword: 'keyword', semantic: 'semantic' };

function rungLines({ rung, outcome, seconds, ndcg, guards = {}, message }: RungReport): string[] {
  const name = rung.padEnd(12);
  if (!ndcg) return [`${name} ${message ?? 'not tried: there is too little time left for it'}`];
  const watched = Object.entries(guards).map(
    ([guard, change]) => `${GUARDS[guard as keyof typeof GUARDS]} ${arrow(change, 3)}`,
  );
  return [
    `${name} nDCG@10 ${arrow(ndcg)} on ${ndcg.queries} queries, ${Math.round(seconds)} s: ${outcome === 'no gain' && ndcg.after > ndcg.before ? 'no sure gain' : outcome}`,
    `${''.padEnd(name.length)} ${watched.join(', ')}`,
  ];
}

function verdict({ outcome, queries, confirmation }: TrainResult): string {
  const all = queries.training + queries.choosing + queries.confirming;
  const confirmed =
    confirmation &&
    `nDCG@10 ${arrow(confirmation)} on ${count(confirmation.queries, 'more held-out query', 'more held-out queries')}`;
  return {
    adopted: `adopted: ${confirmed}. "bison-search rollback" undoes it.`,
    'not confirmed': `nothing changed: the gain did not hold up (${confirmed}).`,
    'no gain': 'nothing changed: no rung gave a sure gain without harm.',
    'too little data': `nothing changed: ${count(all, 'distinct query', 'distinct queries')} with a known, relevant document ${all === 1 ? 'is' : 'are'} too little data to judge by. It takes about ${12.5 * FEWEST_JUDGES}.`,
  }[outcome];
}

function noteIntake({ rows, unknownIds, unusableQueries, rareQueries }: TrainResult['input']): void {
  const of = `of ${count(rows, 'row')}`;
  if (unknownIds > 0)
    note(
      `Left out ${unknownIds.toLocaleString('en')} ${of}, whose ids the index does not have.${unknownIds === rows ? ' Check the columns, and that this is the right index.' : ''}`,
    );
  if (unusableQueries > 0)
    note(`Left out ${unusableQueries.toLocaleString('en')} ${of}, whose queries are missing, empty or too long.`);
  if (rareQueries > 0)
    note(`Left out the ${rareQueries.toLocaleString('en')} rarest queries, since the log is over the limit.`);
}

async function trainIndex(
  index: string,
  { clicks, queries, qrels, model, threads, device, json, ...options }: Flags,
): Promise<void> {
  const result = await using(index, { model, threads, device }, async (collection) => {
    const evidence = {
      clicks: clicks && fromEach(clicks, readClicks),
      queries: queries === undefined ? undefined : await readQueries(queries),
      qrels: qrels === undefined ? undefined : await readQrels(qrels),
    };
    const onRung = (report: RungReport) =>
      json ? rungLines(report).forEach(note) : void printLines(rungLines(report));
    return asTask((task) => collection.train({ ...evidence, ...options, ...task, onRung }));
  });
  noteIntake(result.input);
  await (json ? printJson(result) : printLines([`${index}: ${verdict(result)}`]));
}

async function trainFolder({ triples, out, queries, collection, json, ...options }: Flags): Promise<void> {
  if (triples === undefined || out === undefined) {
    throw new BisonError(
      'BAD_OPTION',
      'train: give --index DIR to train a collection, or --triples FILE and --out DIR to train a model.',
    );
  }
  const texts = {
    queries: queries === undefined ? undefined : await readQueries(queries),
    documents: collection === undefined ? undefined : readDocuments(collection),
  };
  const result = await asTask((task) =>
    trainModel({ triples: readTriples(triples), out, ...texts, ...options, ...task }),
  );
  const { rows, unknownIds, truncated } = result.input;
  if (unknownIds > 0)
    note(`Left out ${unknownIds.toLocaleString('en')} of ${count(rows, 'triple')}, whose ids have no text.`);
  if (truncated) note(`Read only the first ${count(rows, 'triple')}, which is the limit.`);
  if (result.ndcg.queries < FEWEST_JUDGES)
    note('There are too few held-out queries to tell whether the model is better.');
  else if (result.ndcg.after < result.ndcg.before)
    note('The model is worse on held-out queries than it began. Try a lower --learning-rate.');
  await (json
    ? printJson(result)
    : printLines([
        `${out}: nDCG@10 ${arrow(result.ndcg)} on ${result.ndcg.queries} held-out queries, after ${count(result.steps, 'step')}.`,
      ]));
}

export function defineTraining(program: Command): void {
  const ofIndex = (flags: string, description: string) =>
    new Option(flags, description).conflicts(['triples', 'out', 'preset', 'collection']);
  const command = program
    .command('train')
    .description('learn from clicks or judgments, or train a model on triples')
    .addOption(ofIndex('--index <dir>', 'the collection to train'))
    .addOption(
      ofIndex(
        '--clicks <file...>',
        "logs of query, id and perhaps count, or ORCAS (default: the server's own)",
      ).conflicts('qrels'),
    )
    .addOption(ofIndex('--qrels <file>', 'judgments, to learn from in place of clicks'))
    .option('--queries <file>', 'the texts of the query ids in --qrels or --triples')
    .addOption(
      ofIndex('--rungs <list>', 'some of weights, clicks, query-tower, both-towers (default: all)').argParser(
        commaList,
      ),
    )
    .option('--triples <file>', 'query, positive and negative, as texts or as ids')
    .option('--collection <file>', 'the texts of the passage ids in --triples')
    .option('--out <dir>', 'a new folder for the model')
    .option('--model <name|dir>', "the model to start from; with --index, where the index's model has moved")
    .addOption(new Option('--preset <name>', "the BISON paper's own network and loss").choices(['paper']))
    .addOption(new Option('--loss <name>', '(default: softmax)').choices(['softmax', 'sigmoid']))
    .addOption(
      new Option('--towers <form>', 'when both sides are trained (default: shared)').choices(['shared', 'separate']),
    );
  withTraining(command)
    .addOption(jsonOption())
    .action(({ index, ...flags }: Flags) => (index === undefined ? trainFolder(flags) : trainIndex(index, flags)));

  program
    .command('rollback')
    .description('undo the latest training')
    .addOption(indexOption())
    .action(async ({ index }: { index: string }) => {
      const { generation } = await using(index, {}, (collection) => asTask((task) => collection.rollback(task)));
      await printLines([
        `${index}: ${generation > 0 ? `back to training ${generation}. Another rollback would undo all training, heads included` : 'untrained again'}.`,
      ]);
    });
}
