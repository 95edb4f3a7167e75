import { z } from 'zod';
import { type DocumentRow, storedById, storedDocuments, storedHash } from '../../index/documents.js';
import { BisonError } from '../../index/errors.js';
import type { Manifest } from '../../index/manifest.js';
import { Staging } from '../../index/staging.js';
import type { VectorTable } from '../../index/vectors/table.js';
import type { IndexWriter } from '../../index/writer.js';
import type { OnBadRow } from '../formats/source.js';
import { callback } from '../options.js';
import type { Tower } from '../runtime/tower.js';
import { downloadOptions, type TaskOptions, taskOptions } from '../task.js';
import { clicksIn } from './clicks.js';
import { type AnalyzedEntry, makeEntries } from './entries.js';
import { rebuild } from './rebuild.js';
import { Schema } from './schema.js';
import type { Encoding, Settings } from './settings.js';
import { type Survey, stage } from './stage.js';
import { statisticsOf, takeSnapshot } from './statistics.js';
import { tidy } from './tidy.js';
import type { Workspace } from './workspace.js';

export interface AddOptions extends TaskOptions {
  /** Also remove the documents that the input lacks. That is done last, and not at all if a row was skipped. */
  sync?: boolean;
  /** Let `sync` remove more than half of the collection, or act on an empty input. */
  force?: boolean;
  /**
   * Called for a bad document, which is then skipped. By default such a document stops the call, and nothing changes.
   */
  onBadRow?: OnBadRow;
  /** Called once the whole input has been read and found good, before anything is written. Throwing stops the write. */
  onPlan?: (plan: Plan) => void;
}

export const addOptions = taskOptions.extend({
  sync: z.boolean().optional(),
  force: z.boolean().optional(),
  onBadRow: callback,
  onPlan: callback,
});

/** What `add` made of its input's fields. */
export interface Plan {
  documents: number;
  id: string[];
  searched: string[];
  /** The fields that can be filtered on but are not searched. */
  others: string[];
  /** Those of the `fields` option that no document has had. */
  absent: string[];
}

export interface AddResult {
  added: number;
  updated: number;
  /** Documents that were already there as given, and cost nothing. */
  unchanged: number;
  /** By `sync`. */
  removed: number;
  /** Bad rows that were left out. */
  skipped: number;
}

/** A collection of up to this many passages takes only seconds to encode again. */
const SMALL_COLLECTION = 2000;

export async function add(
  workspace: Workspace,
  documents: Iterable<unknown> | AsyncIterable<unknown>,
  options: AddOptions,
): Promise<AddResult> {
  const { signal, onPlan, force } = options;
  const { settings } = await workspace.reader.read((view) => view.manifest);
  using staging = new Staging();
  const survey = await stage(documents, settings, staging, options);
  const sync = options.sync && survey.skipped === 0;

  return await workspace.write({ signal }, async (writer) => {
    const counts = await staging.compare((ids) => ids.map((id) => storedHash(writer.store, id)), signal);
    const stored = writer.manifest.documents;
    const removed = sync ? stored - counts.updated - counts.unchanged : 0;
    checkRemoval(workspace.folder, removed, stored, force);
    const schema = new Schema(writer.manifest.settings);
    const tower =
      needsSnapshot(writer.manifest, counts.added) &&
      (await workspace.towers.get(schema.settings, downloadOptions(options)));
    // A trained model's segments stand for its own fields, so those take their numbers first.
    schema.register([...new Set([...(tower ? tower.checkpoint.fields : []), ...survey.searched])], 'add');
    onPlan?.(planOf(survey, settings, staging.size));

    if (tower) await retakeSnapshot(writer, schema, staging, tower, signal);
    const commits = await write(workspace, writer, { schema, staging, survey, counts }, options);
    if (removed > 0)
      await writer.commit((transaction) => transaction.deleteAll(staging.missingFrom(writer.store), signal));
    await tidy(workspace, writer, { signal, bulk: commits > 1 });
    return { ...counts, removed, skipped: survey.skipped };
  });
}

/** Losing most of a collection is more often a mistaken input than a wish. */
export function checkRemoval(place: string, removed: number, stored: number, force?: boolean): void {
  if (removed <= stored / 2 || force) return;
  throw new BisonError(
    'SYNC_REFUSED',
    `${place}: syncing would remove ${removed} of its ${stored} documents, so nothing was changed. Check the input, or pass the force option (--force).`,
  );
}

export function planOf({ ids, searched, paths }: Survey, settings: Settings, documents: number): Plan {
  const taken = new Set([...searched, ...[...ids].map((name) => name.toLowerCase())]);
  return {
    documents,
    id: [...ids],
    searched: [...searched],
    others: [...paths].filter((path) => !taken.has(path)),
    absent: (settings.fields ?? [])
      .map(([name]) => name)
      .filter((name) => !paths.has(name) && !settings.searched.includes(name)),
  };
}

interface Input {
  schema: Schema;
  staging: Staging;
  survey: Survey;
  counts: { added: number; updated: number };
}

/** Encodes and commits the changed documents a batch at a time, and returns the number of batches. */
async function write(
  workspace: Workspace,
  writer: IndexWriter<Settings>,
  input: Input,
  task: TaskOptions,
): Promise<number> {
  const { schema, staging, survey, counts } = input;
  const { signal, onProgress } = task;
  const total = counts.added + counts.updated;
  if (total === 0) return 0;
  const encoding = workspace.encoding(schema.settings, writer.store, downloadOptions(task));
  const known = encoding.encoder && counts.updated > 0 ? unchangedVectors(workspace, writer, schema) : undefined;
  const clicksOf = clicksIn(writer.store, schema.settings.learned);
  const options = { ...encoding, known, clicksOf, signal };
  let done = 0;
  let commits = 0;
  onProgress?.({ stage: 'indexing', done, total });
  for await (const entries of makeEntries(staging.changed(), schema, options)) {
    signal?.throwIfAborted();
    await writer.commit(async (transaction) => {
      if (commits++ === 0) await transaction.notePaths(survey.paths);
      transaction.manifest.settings = schema.settings;
      await transaction.upsert(entries);
    });
    done += entries.length;
    onProgress?.({ stage: 'indexing', done, total });
    if (done === total) break;
    await writer.mergeSegments(signal);
    await writer.growGraph(signal);
  }
  return commits;
}

/** The first write takes a snapshot. So does one that doubles a small collection. */
function needsSnapshot({ settings, documents, passages }: Manifest<Settings>, added: number): boolean {
  if (settings.model === 'none' || added === 0) return false;
  const doubled = documents + added >= 2 * (settings.encoding?.documents ?? 0);
  return documents === 0 || (doubled && passages <= SMALL_COLLECTION);
}

/** The snapshot is of the collection as it will be, so a write that is interrupted and run again ends the same. */
async function retakeSnapshot(
  writer: IndexWriter<Settings>,
  schema: Schema,
  staging: Staging,
  tower: Tower,
  signal?: AbortSignal,
): Promise<void> {
  function* afterwards(): Generator<DocumentRow> {
    for (const row of storedDocuments(writer.store)) if (!staging.changes(row.id)) yield row;
    yield* staging.changed();
  }
  using snapshot = await takeSnapshot(afterwards(), schema, schema.settings.encoding ?? tower.checkpoint, signal);
  const statistics = statisticsOf(schema.settings.encoding as Encoding, snapshot.connection);
  const encoder = async () => ({ tower, statistics });
  const dimension = tower.checkpoint.architecture.hidden;
  await rebuild(writer, { schema, snapshot, dimension, encoder, signal });
}

/** A new price or stock level leaves a document's text as it was, and so its vectors too. */
function unchangedVectors(workspace: Workspace, writer: IndexWriter<Settings>, schema: Schema) {
  let table: VectorTable | undefined;
  return async ({ id }: DocumentRow, { fields }: AnalyzedEntry): Promise<Uint8Array | undefined> => {
    const old = storedById(writer.store, id);
    const texts = old && schema.texts(JSON.parse(old.body));
    const same =
      texts?.size === fields.length &&
      fields.every(({ field, text }) => texts.get(schema.settings.searched[field]) === text);
    if (!old || !same) return undefined;
    table ??= await workspace.reader.read((view) => view.vectorTable());
    return table.packed(old.key);
  };
}
