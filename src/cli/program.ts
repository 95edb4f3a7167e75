import { Command } from 'commander';
import { BisonError, reason } from '../../index/errors.js';
import { VERSION } from '../version.js';
import { Interrupted, note } from './terminal.js';

/** The commands that each module defines, in the order of the help. */
const MODULES: [names: string[], load: () => Promise<(program: Command) => void>][] = [
  [['index'], async () => (await import('./index.js')).defineIndex],
  [['search', 'similar'], async () => (await import('./search.js')).defineSearch],
  [['rerank'], async () => (await import('./rerank.js')).defineRerank],
  [['eval'], async () => (await import('./eval.js')).defineEval],
  [['train', 'rollback'], async () => (await import('./train.js')).defineTraining],
  [['pretrain'], async () => (await import('./pretrain.js')).definePretrain],
  [['finetune', 'understand'], async () => (await import('./heads.js')).defineHeads],
  [['export'], async () => (await import('./export.js')).defineExport],
  [['serve'], async () => (await import('./serve.js')).defineServe],
  [[], async () => (await import('./maintain.js')).defineMaintenance],
];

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
// Loading them all takes longer than a search does.
const named = MODULES.filter(([names]) => names.includes(process.argv[2]));
for (const [, load] of named.length > 0 ? named : MODULES) (await load())(program);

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
