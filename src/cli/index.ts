import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { quote } from '../../index/errors.js';
import { Store } from '../../index/store.js';
import { BisonError, type ClusterAddOptions, type OpenOptions, type Plan, readDocuments } from '../index.js';
import { nameOf, type Place, placed, usingAny, withPlace, withSharding } from './place.js';
import { asTask } from './progress.js';
import { jsonOption, withSettings } from './shared.js';
import { count, note, printJson, printLines } from './terminal.js';

interface Flags extends OpenOptions, Place, Pick<ClusterAddOptions, 'part'> {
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

function fraction(text: string): number[] {
  if (!/^\d+\/\d+$/.test(text)) throw new InvalidArgumentError('Give a part and the number of parts, as in 2/8');
  return text.split('/').map(Number);
}

/** A failed first attempt leaves nothing behind, or its options would outlive it. */
function undoing(folder: string): () => void {
  const existed = { folder: existsSync(folder), index: Store.exists(folder) };
  return () => {
    const removed = !existed.index && Store.exists(folder) && Store.removeIfUnused(folder);
    if (removed && !existed.folder && readdirSync(folder).length === 0) rmdirSync(folder);
  };
}

async function index(inputs: string[], flags: Flags): Promise<void> {
  const [place, { sync, force, skipBad, json, part, ...options }] = placed(flags);
  const undo = place.index === undefined ? undefined : undoing(place.index);
  const onBadRow = skipBad ? (error: BisonError) => note(`Skipped ${error.message}`) : undefined;
  const result = await usingAny(place, { ...options, create: true }, async (collection) => {
    const before = await collection.info();
    const documents = readDocuments(inputs, { id: before.id, onBadRow, onNote: note });
    const onPlan = (plan: Plan) => announce(plan, before.documents === 0);
    return asTask((task) =>
      collection.add(documents, { ...task, sync, force, onBadRow, onPlan, ...(part && { part }) }),
    );
  }).catch((error) => {
    undo?.();
    throw error;
  });
  if (sync && result.skipped > 0) note('Nothing was removed, because rows were skipped.');
  const counts = Object.entries(result).filter(([name, n]) => n > 0 || name === 'added');
  const summary = counts.map(([name, n]) => `${n.toLocaleString('en')} ${name}`).join(', ');
  await (json ? printJson(result) : printLines([`${nameOf(place)}: ${summary}.`]));
}

export function defineIndex(program: Command): void {
  const command = program
    .command('index')
    .description('add documents to an index, and create it if it is absent')
    .argument(
      '<input...>',
      'JSON Lines, JSON, CSV or TSV files, BEIR folders, folders of pages, or - for standard input',
    )
    .option('--id <field>', "the field that holds a document's id (default: id or _id)");
  withSharding(withSettings(withPlace(command)), 'index')
    .addOption(
      new Option('--part <n/of>', 'take one part of the input, as in 2/8, for a cluster')
        .argParser(fraction)
        .conflicts('index'),
    )
    .option('--sync', 'also remove the documents that the input lacks')
    .option('--force', 'let --sync remove more than half of the index')
    .option('--skip-bad', 'list bad rows and go on without them')
    .addOption(jsonOption())
    .action(index);
}
