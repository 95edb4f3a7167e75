import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command, InvalidArgumentError, Option } from 'commander';
import { commaList, decimal, wholeNumber } from '../src/cli/shared.js';
import { RUN_FORMATS } from '../src/formats/runs.js';
import { BisonError } from '../src/index.js';
import { mean } from '../src/metrics/arithmetic.js';
import { DEVICES } from '../src/runtime/devices.js';
import { measureAnchors } from './anchors.js';
import { measureCluster } from './cluster.js';
import { type DatasetOptions, loadDataset } from './dataset.js';
import { measureLiveData } from './live.js';
import { measureMillion } from './million.js';
import { comparePaper } from './paper/compare.js';
import { loadTask, type Task } from './paper/task.js';
import { measureQuality, type QualityOptions, SYSTEMS, type System } from './quality.js';
import { compareObjectives } from './queries/etc.js';
import { measurePretraining } from './queries/towers.js';
import { measureUnderstanding, PARTS } from './queries/understand.js';
import { printTable } from './report.js';
import { measureScale } from './scale.js';
import { measureServer } from './server.js';
import { measureDevices } from './speed/devices.js';
import { measureSpeed, PARTS as SPEED_PARTS, type SpeedOptions } from './speed/speed.js';
import { measureTraining, type TrainingBenchmark } from './training.js';
import { measureUnusual } from './unusual.js';

const scratch = mkdtempSync(join(tmpdir(), 'bison-bench-'));
const example = (file: string) => fileURLToPath(new URL(`../../examples/${file}`, import.meta.url));

function systems(text: string): System[] {
  const names = commaList(text) as System[];
  if (!names.every((name) => SYSTEMS.includes(name)))
    throw new InvalidArgumentError(`Choose from ${SYSTEMS.join(', ')}.`);
  return names;
}

async function compare(
  folders: string[],
  options: QualityOptions & DatasetOptions & SpeedOptions & { only?: string },
): Promise<void> {
  const datasets = await Promise.all(
    folders.length > 0
      ? folders.map((folder) => loadDataset(folder, options))
      : [loadDataset(example('catalogue.jsonl'), { queries: example('queries.tsv'), qrels: example('qrels.txt') })],
  );
  if (options.only !== 'speed') {
    const results: { name: string; scores: Map<System, Record<string, number>> }[] = [];
    for (const dataset of datasets) {
      const scores = await measureQuality(dataset, options);
      if (dataset.qrels) results.push({ name: dataset.name, scores });
    }
    for (const metric of Object.keys(results[0]?.scores.get(options.systems[0]) ?? {})) {
      const rows = options.systems.map((system) => {
        const values = results.map(({ scores }) => scores.get(system)?.[metric] as number);
        return [system, ...[...values, mean(values)].map((value) => value.toFixed(4))];
      });
      printTable(metric, [['', ...results.map(({ name }) => name), 'mean'], ...rows]);
    }
  }
  const { parts, python, rounds, work } = options;
  if (options.only !== 'quality')
    for (const dataset of datasets) await measureSpeed(dataset, { parts, python, rounds, work });
}

const workOption = () =>
  new Option('--work <dir>', 'keep indexes and results here, to resume or reuse them').default(
    scratch,
    'a temporary folder',
  );

const program = new Command('npm run bench --');
program
  .command('compare', { isDefault: true })
  .description('quality beside the baselines, and speed beside the peers')
  .argument('[folder...]', 'BEIR or MS MARCO folders (default: the example catalogue)')
  .addOption(new Option('--only <part>').choices(['quality', 'speed']))
  .option('--split <name>', 'default: test for BEIR, dev for MS MARCO')
  .option('--queries <file>')
  .option('--qrels <file>')
  .option('--systems <list>', 'which to run', systems, [...SYSTEMS])
  .option('--metrics <list>', 'as for eval', commaList, ['ndcg@10', 'mrr@10'])
  .option('--level <grade>', 'as for eval', decimal)
  .option('--model <name|dir>', 'for the quality runs')
  .option('--passages <n>', 'for the quality runs', wholeNumber)
  .option('--depth <n>', 'hits for each query', wholeNumber, 100)
  .option('--runs <dir>', "write each system's run here")
  .addOption(new Option('--format <form>', 'of the runs').choices(RUN_FORMATS).default('trec'))
  .addOption(
    new Option('--parts <part...>', 'of speed')
      .choices(Object.keys(SPEED_PARTS))
      .default(Object.keys(SPEED_PARTS), 'all'),
  )
  .option('--rounds <n>', 'of each timing', wholeNumber, 3)
  .option('--python <path>', 'also the Python peers, from one that has peers/requirements.txt')
  .addOption(workOption())
  .action(compare);
program
  .command('live')
  .description('single upserts, filters, and searches during a bulk add')
  .argument('<folder>', 'a BEIR folder of 50,000 documents or more')
  .action(async (folder: string) => measureLiveData(await loadDataset(folder, {}), scratch));
program
  .command('scale')
  .description('time and memory as the input grows, without a model and under a 512 MB heap')
  .argument('<folder>', 'a BEIR folder, whose sentences are recombined')
  .option('--megabytes <list>', 'input sizes', (text) => commaList(text).map(decimal), [6, 60, 600])
  .action((folder: string, { megabytes }: { megabytes: number[] }) => measureScale(folder, megabytes, scratch));
program
  .command('anchors')
  .description("what anchor text changes, on the entries of a manual's back-of-book index")
  .argument('<folder>', 'a Sphinx or DocBook manual in HTML')
  .action((folder: string) => measureAnchors(folder, scratch));
const splits = (folder: string, split: string) =>
  Promise.all([loadDataset(folder, { split: 'train' }), loadDataset(folder, { split })]);
program
  .command('train')
  .description('what training gains, in what time and memory')
  .argument('<folder...>', 'BEIR folders with a train split')
  .option('--split <name>', 'to score on', 'test')
  .option('--minutes <list>', 'a run for each', (text) => commaList(text).filter(Boolean).map(decimal), [2, 15])
  .option('--shuffled <minutes>', "also a run in which each query has another's judgments", decimal)
  .option('--python <path>', "also sentence-transformers' trainer, from this Python")
  .option('--peer-minutes <n>', 'for that trainer', decimal, 10)
  .addOption(workOption())
  .action(async (folders: string[], options: TrainingBenchmark & { split: string }) => {
    for (const folder of folders) await measureTraining(...(await splits(folder, options.split)), options);
  });
program
  .command('paper')
  .description("the BISON paper's comparison: networks with and without word weights, trained alike")
  .argument('<folder...>', 'BEIR folders with train, dev and test splits')
  .option('--scale <x>', "multiplies every run's steps", decimal, 1)
  .addOption(workOption())
  .action(async (folders: string[], options: { scale: number; work: string }) => {
    const tasks: Task[] = [];
    for (const folder of folders) tasks.push(await loadTask(folder, options.work));
    await comparePaper(tasks, options);
  });
program
  .command('pretrain')
  .description('what ETC and distillation do to a query tower')
  .argument('<folder...>', 'BEIR folders with a train split')
  .option('--split <name>', 'to score on', 'test')
  .option('--threads <n>', '(default: one for each core)', wholeNumber)
  .addOption(workOption())
  .action(async (folders: string[], options: { split: string; work: string }) => {
    for (const folder of folders) await measurePretraining(...(await splits(folder, options.split)), options);
  });
program
  .command('understand')
  .description('the NER, intent and spelling heads, each trained and scored')
  .argument('<data>', 'the folder of data sets')
  .addOption(new Option('--only <part...>').choices(Object.keys(PARTS)).default(Object.keys(PARTS), 'all'))
  .option('--python <path>', 'also the peers, from a Python with scikit-learn and symspellpy')
  .option('--threads <n>', '(default: one for each core)', wholeNumber)
  .addOption(workOption())
  .action(measureUnderstanding);
program
  .command('etc')
  .description("the ETC paper's comparison: three ways to pre-train on queries, each then fine-tuned alike")
  .argument('<data>', 'the folder of data sets')
  .option('--scale <x>', 'multiplies the steps of pre-training', decimal, 1)
  .option('--jobs <n>', 'runs at a time', wholeNumber, availableParallelism())
  .addOption(workOption())
  .action(compareObjectives);
program
  .command('cluster')
  .description('quality, speed and size in OpenSearch, beside the embedded index')
  .argument('<folder...>', 'BEIR folders')
  .requiredOption('--url <list>', "the cluster's nodes", commaList)
  .option('--split <name>', 'to score on', 'test')
  .addOption(workOption())
  .action(async (folders: string[], options: { url: string[]; split: string; work: string }) =>
    measureCluster(await Promise.all(folders.map((folder) => loadDataset(folder, options))), options),
  );
program
  .command('server')
  .description("the server's throughput beside the library's, with writes going on")
  .argument('<folder>', 'a BEIR folder')
  .addOption(workOption())
  .action(async (folder: string, { work }: { work: string }) => measureServer(await loadDataset(folder, {}), work));
program
  .command('million')
  .description('a million short documents through the command: pace, memory and recall')
  .argument('<text...>', 'files of prose, whose clauses become the documents')
  .requiredOption('--queries <file>')
  .option('--documents <n>', 'so many', wholeNumber, 1_000_000)
  .addOption(workOption())
  .action(measureMillion);
program
  .command('devices')
  .description('encoding, indexing and training on each device')
  .argument('<folder>', 'a BEIR folder')
  .addOption(new Option('--devices <name...>').choices(DEVICES).makeOptionMandatory())
  .addOption(workOption())
  .action(async (folder: string, options) => measureDevices(await loadDataset(folder, {}), options));
program
  .command('unusual')
  .description('every command on books, Chinese, 30 fields, a long run and a long click log')
  .argument('<folder>', 'a BEIR folder, whose words are reused')
  .option('--scale <x>', 'multiplies every size', decimal, 1)
  .action((folder: string, { scale }: { scale: number }) => measureUnusual(folder, { scale, work: scratch }));

console.log(`${availableParallelism()} cores, ${cpus()[0].model}, Node ${process.versions.node}`);
try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof BisonError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
