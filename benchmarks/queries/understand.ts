import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { using } from '../../src/cli/shared.js';
import { Encoder, readDocuments, type Scores, type Understanding } from '../../src/index.js';
import { mean } from '../../src/metrics/arithmetic.js';
import { classScores } from '../../src/metrics/labels.js';
import { score } from '../../src/queries/scoring.js';
import { spellingCases } from '../../src/queries/spelling-pairs.js';
import { queryKey } from '../../src/training/held-out.js';
import { loadDataset } from '../dataset.js';
import { printTable, timeInTurns } from '../report.js';
import { pooledDocuments, take } from '../texts.js';
import { examplesIn, homeDepotSpelling, navigational } from './data.js';
import { crossValidated, withHead } from './heads-of.js';

export interface UnderstandingBenchmark {
  only: (keyof typeof PARTS)[];
  /** A Python that has scikit-learn and symspellpy. */
  python?: string;
  threads?: number;
  work: string;
}

type Row = (string | number)[];
type Understand = (text: string) => Promise<Understanding>;

const PEER = fileURLToPath(new URL('../../../benchmarks/peers/understand.py', import.meta.url));
const MULTILINGUAL = 'sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2';
const points = (share: number) => (100 * share).toFixed(1);

/** A peer's answers under each of its settings. */
function askPeer({ python, work }: UnderstandingBenchmark, task: object): string[][] {
  const file = join(work, 'peer.json');
  writeFileSync(file, JSON.stringify(task));
  return JSON.parse(execFileSync(python as string, [PEER, file], { encoding: 'utf8', maxBuffer: 1 << 28 }));
}

/** The time that understanding takes, over the time that the base model takes to encode the same queries. */
async function relativeTime(examples: { text: string }[], understand: Understand): Promise<string> {
  const encoder = await Encoder.open();
  const texts = examples.map(({ text }) => text);
  const [own, plain] = await timeInTurns(texts, [understand, (text) => encoder.queries([text])]);
  await encoder.close();
  return `${(mean(own) / mean(plain)).toFixed(2)} (${mean(own).toFixed(2)} ms)`;
}

/** Trains on the first of three files, and scores on the last. */
const labelled =
  (task: 'ner' | 'intent', name: string, files: string[]) =>
  async (data: string, { work, threads }: UnderstandingBenchmark): Promise<Row[]> => {
    const [train, dev, test] = await Promise.all(files.map((file) => examplesIn(task, join(data, name, file))));
    return withHead(work, { task, train, dev, threads, minutes: 10 }, async (heads, seconds) => {
      const scores = await heads.score(task, test);
      const figure = 'accuracy' in scores ? `accuracy ${points(scores.accuracy)}` : `span F1 ${points(scores.f1)}`;
      return [[name, figure, seconds, await relativeTime(test, (text) => heads.understand(text))]];
    });
  };

async function binary(data: string, options: UnderstandingBenchmark): Promise<Row[]> {
  const examples = await navigational(data);
  const { f1, seconds } = await crossValidated(examples, options.work, { threads: options.threads });
  const wanted = examples.map(({ intent }) => intent);
  const peer = options.python
    ? askPeer(options, { task: 'intent', examples }).map((found) => classScores(wanted, found).f1)
    : [];
  return [
    ['Navigational', `F1 ${points(f1)}`, seconds],
    ...(options.python ? [['  TF-IDF, its best', `F1 ${points(Math.max(...peer))}`]] : []),
  ];
}

/** The head and SymSpell have the same words: the catalogue's, and those of the right queries in `train`. */
async function spelling(data: string, options: UnderstandingBenchmark): Promise<Row[]> {
  const { train, dev, test } = await homeDepotSpelling(data);
  const scored = (understand: Understand) => score('spelling', test, understand);
  const shown = ({ accuracy, changed }: Scores['spelling']) =>
    `accuracy ${points(accuracy)}, changes ${points(changed)}`;
  const [catalogue, folder] = [join(data, 'homedepot'), join(options.work, 'spelling')];
  const searched = [...(await loadDataset(catalogue, {})).queries.values()].map((text) => ({ text }));
  rmSync(folder, { recursive: true, force: true });
  const rows = await using(folder, { create: true, model: 'none' }, async (collection): Promise<Row[]> => {
    await collection.add(readDocuments(catalogue));
    const understand = (text: string) => collection.understand(text);
    const untrained = shown(await scored(understand));
    const began = Date.now();
    await collection.finetune({ task: 'spelling', train, dev, threads: options.threads, minutes: 10 });
    const seconds = Math.round((Date.now() - began) / 1000);
    return [
      [
        `spelling, ${test.length} pairs`,
        shown(await scored(understand)),
        seconds,
        await relativeTime(searched, understand),
      ],
      ['  misspelt queries alone', '', '', await relativeTime([...dev, ...test], understand)],
      ['  untrained', untrained],
    ];
  });
  if (!options.python) return rows;

  const titles = await take(pooledDocuments(catalogue), Number.POSITIVE_INFINITY);
  const corpus = [...titles.map(({ text }) => text), ...spellingCases(train).right];
  const queries = test.flatMap(({ text, correction }) => [text, correction]);
  const bySetting = askPeer(options, { task: 'spelling', corpus, queries }).map((answers) =>
    scored(async (text) => {
      const answer = answers[queries.indexOf(text)];
      return { correction: queryKey(answer) === queryKey(text) ? undefined : answer };
    }),
  );
  return [
    ...rows,
    ['  SymSpell, its best', shown((await Promise.all(bySetting)).reduce((a, b) => (b.accuracy > a.accuracy ? b : a)))],
  ];
}

/** One model for each task, tuned on every language's validation file. */
async function multilingual(data: string, { work, threads }: UnderstandingBenchmark): Promise<Row[]> {
  const folder = join(data, 'xsid');
  const languages = readdirSync(folder).flatMap((name) => /^(.*)\.valid\.conll$/.exec(name)?.[1] ?? []);
  const rows: Row[] = [];
  for (const task of ['ner', 'intent'] as const) {
    const train = (
      await Promise.all(languages.map((language) => examplesIn(task, join(folder, `${language}.valid.conll`))))
    ).flat();
    await withHead(work, { task, train, model: MULTILINGUAL, threads, minutes: 10 }, async (heads, seconds) => {
      const figures = [];
      for (const language of languages) {
        const scores = await heads.score(task, await examplesIn(task, join(folder, `${language}.test.conll`)));
        figures.push(`${language} ${points('accuracy' in scores ? scores.accuracy : scores.f1)}`);
      }
      rows.push([`xsid ${task}`, figures.join(', '), seconds]);
    });
  }
  return rows;
}

const CONLL = ['train.conll', 'dev.conll', 'test.conll'];

export const PARTS = {
  queryner: labelled('ner', 'queryner', CONLL),
  'mit-restaurant': labelled('ner', 'mit-restaurant', CONLL),
  snips: labelled('intent', 'snips', ['train.intent.tsv', 'dev.intent.tsv', 'test.intent.tsv']),
  clinc150: labelled('intent', 'clinc150', ['train.tsv', 'val.tsv', 'test.tsv']),
  binary,
  spelling,
  multilingual,
};

/** Trains each head with default settings and at most ten minutes, and scores it on a test split. */
export async function measureUnderstanding(data: string, options: UnderstandingBenchmark): Promise<void> {
  for (const part of options.only) {
    printTable(part, [
      ['', 'on test', 'seconds to train', 'time, over encoding'],
      ...(await PARTS[part](data, options)),
    ]);
  }
}
