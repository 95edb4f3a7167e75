import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import type { Command } from 'commander';
import { quote } from '../../index/errors.js';
import { Store } from '../../index/store.js';
import { BisonError, type OpenOptions, type Plan, readDocuments } from '../index.js';
import { indexOption, jsonOption, using, withSettings } from './shared.js';
import { asTask, count, note, printJson, printLines } from './terminal.js';

interface Flags extends OpenOptions {
  index: string;
  sync?: boolean;
  force?: boolean;
  skipBad?: boolean;
  json?: boolean;
}

const listed = (names: string[]) =>
  (names.length > 20 ? [...names.slice(0, 20), `and ${names.length - 20} more`] : names).join(', ') || 'none';

function announce({ documents, id, searched, others, absent }: Plan, first: boolean): void {
  if (first && documents > 0 && absent.length > 0) {
    throw new BisonError(
      'BAD_OPTION',
      `--fields: no document has a field ${quote(absent[0])}. Choose from ${listed([...searched, ...others])}.`,
    );
  }
  if (first && documents > 0 && searched.length === 0) {
    throw new BisonError(
      'BAD_OPTION',
      `index: no top-level field holds text. Choose what to search with --fields, from ${listed(others)}.`,
    );
  }
  note(
    `${count(documents, 'document')}. Id: ${listed(id)}. Searched: ${listed(searched)}. For filters only: ${listed(others)}.`,
  );
}

async function index(
  inputs: string[],
  { index: folder, sync, force, skipBad, json, ...options }: Flags,
): Promise<void> {
  const existed = { folder: existsSync(folder), index: Store.exists(folder) };
  const onBadRow = skipBad ? (error: BisonError) => note(`Skipped ${error.message}`) : undefined;
  const result = await using(folder, { ...options, create: true }, async (collection) => {
    const before = await collection.info();
    const documents = readDocuments(inputs, { id: before.id, onBadRow, onNote: note });
    const onPlan = (plan: Plan) => announce(plan, before.documents === 0);
    return asTask((task) => collection.add(documents, { ...task, sync, force, onBadRow, onPlan }));
  }).catch((error) => {
    // A failed first attempt leaves nothing behind, or its options would outlive it.
    const removed = !existed.index && Store.exists(folder) && Store.removeIfUnused(folder);
    if (removed && !existed.folder && readdirSync(folder).length === 0) rmdirSync(folder);
    throw error;
  });
  if (sync && result.skipped > 0) note('Nothing was removed, because rows were skipped.');
  const counts = Object.entries(result).filter(([name, n]) => n > 0 || name === 'added');
  const summary = counts.map(([name, n]) => `${n.toLocaleString('en')} ${name}`).join(', ');
  await (json ? printJson(result) : printLines([`${folder}: ${summary}.`]));
}

export function defineIndex(program: Command): void {
  const command = program
    .command('index')
    .description('add documents to an index, and create it if it is absent')
    .argument(
      '<input...>',
      'JSON Lines, JSON, CSV or TSV files, BEIR folders, folders of pages, or - for standard input',
    )
    .addOption(indexOption())
    .option('--id <field>', "the field that holds a document's id (default: id or _id)");
  withSettings(command)
    .option('--sync', 'also remove the documents that the input lacks')
    .option('--force', 'let --sync remove more than half of the index')
    .option('--skip-bad', 'list bad rows and go on without them')
    .addOption(jsonOption())
    .action(index);
}
