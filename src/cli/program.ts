import { Command } from 'commander';
import { BisonError, reason } from '../../index/errors.js';
import { VERSION } from '../version.js';
import { defineEval } from './eval.js';
import { defineExport } from './export.js';
import { defineIndex } from './index.js';
import { defineMaintenance } from './maintain.js';
import { defineQueries } from './queries.js';
import { defineRerank } from './rerank.js';
import { defineSearch } from './search.js';
import { defineServe } from './serve.js';
import { Interrupted, note } from './terminal.js';
import { defineTraining } from './train.js';

const program = new Command('bison-search')
  .description('Hybrid keyword and neural search over your own documents.')
  .version(VERSION)
  .configureOutput({
    outputError: (message) =>
      note(
        `bison-search: ${message
          .replace(/^error: /, '')
          .trim()
          .replace(/\.?\s*\n/g, ' ')}; see --help.`,
      ),
  });
for (const define of [
  defineIndex,
  defineSearch,
  defineRerank,
  defineEval,
  defineTraining,
  defineQueries,
  defineExport,
  defineServe,
  defineMaintenance,
])
  define(program);

// A reader such as `head` may close the pipe when it has had enough.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') note(`bison-search: standard output: ${error.message}.`);
  process.exit(error.code === 'EPIPE' ? 0 : 1);
});

try {
  await program.parseAsync();
} catch (error) {
  const expected = error instanceof BisonError || error instanceof Interrupted;
  if (!expected && process.env.BISON_DEBUG) throw error;
  note(
    `bison-search: ${expected ? error.message : `unexpected failure: ${reason(error)}. Set BISON_DEBUG=1 for a stack trace.`}`,
  );
  // Standard input may still be open, and would keep the process waiting.
  process.exit(error instanceof Interrupted ? error.exitCode : 1);
}
