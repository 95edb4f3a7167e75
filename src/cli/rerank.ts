import { type Command, Option } from 'commander';
import { quote } from '../../index/errors.js';
import { RUN_FORMATS } from '../formats/runs.js';
import { BisonError, formatRun, type RerankOptions, readQueries, readRun } from '../index.js';
import { inTrecOrder } from '../metrics/evaluate.js';
import { scoresOf } from '../search/options.js';
import { CROSS_ENCODER } from '../search/rerank.js';
import { asTask } from './progress.js';
import { indexOption, using, wholeNumber } from './shared.js';
import { print } from './terminal.js';

interface Flags extends RerankOptions {
  run: string;
  queries: string;
  index: string;
  format?: (typeof RUN_FORMATS)[number];
  threads?: number;
}

async function rerank({ run: runFile, queries: queriesFile, index, format, threads, ...options }: Flags) {
  const [run, queries] = [await readRun(runFile), await readQueries(queriesFile)];
  const unknown = [...run.keys()].find((id) => !queries.has(id));
  if (unknown !== undefined) {
    throw new BisonError(
      'BAD_FILE',
      `${queriesFile}: it has no query ${quote(unknown)}, which ${runFile} has. Give the run's own queries.`,
    );
  }
  await using(index, { threads }, (collection) =>
    asTask(async ({ signal, onProgress }) => {
      let done = 0;
      for (const [id, results] of run) {
        signal.throwIfAborted();
        const hits = await collection
          .rerank(queries.get(id) as string, inTrecOrder(results), options)
          .catch((error) => {
            if (error.code !== 'DOCUMENT_NOT_FOUND') throw error;
            throw new BisonError(error.code, `${runFile}, query ${quote(id)}: ${error.message}`);
          });
        await print(formatRun(id, scoresOf(hits), format));
        if (!process.stdout.isTTY) onProgress({ stage: 'reranking', done: ++done, total: run.size });
      }
    }),
  );
}

export function defineRerank(program: Command): void {
  program
    .command('rerank')
    .description("put any engine's run in a better order, and print it")
    .requiredOption('--run <file>', 'in TREC or MS MARCO form')
    .requiredOption('--queries <file>', "the run's queries")
    .addOption(indexOption())
    .option('--model <name|dir|towers>', `towers are the index's own (default: ${CROSS_ENCODER})`)
    .option('--depth <n>', "how many of each query's results to score (default: 100)", wholeNumber)
    .addOption(new Option('--format <form>', 'of the new run (default: trec)').choices(RUN_FORMATS))
    .option('--threads <n>', '(default: one for each core)', wholeNumber)
    .action(rerank);
}
