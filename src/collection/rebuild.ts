import { scratchDatabase } from '../../index/connection.js';
import { type StoredRow, storedDocuments } from '../../index/documents.js';
import { BisonError } from '../../index/errors.js';
import { type SnapshotBuilder, snapshotFrequencies } from '../../index/snapshot.js';
import { Store, storageError } from '../../index/store.js';
import type { IndexWriter } from '../../index/writer.js';
import { type EntryOptions, makeEntries } from './entries.js';
import { Schema } from './schema.js';
import { type Encoding, restarted, type Settings } from './settings.js';
import { statisticsOf, takeSnapshot } from './statistics.js';
import { downloadOptions, type TaskOptions, type Workspace } from './workspace.js';

export interface Rebuild extends EntryOptions<StoredRow> {
  schema: Schema;
  dimension: number;
  snapshot?: SnapshotBuilder;
}

/** Indexes the stored documents afresh in one commit. Readers see the old index until it lands. */
export async function rebuild(
  writer: IndexWriter<Settings>,
  { schema, dimension, snapshot, ...options }: Rebuild,
): Promise<void> {
  // A second connection still sees the documents after the transaction has cleared them.
  const before = new Store(writer.store.folder);
  try {
    await writer.commit(async (transaction) => {
      transaction.clear(dimension);
      if (snapshot || dimension === 0)
        await transaction.replaceSnapshot(snapshot ? snapshotFrequencies(snapshot.connection) : []);
      for await (const entries of makeEntries(storedDocuments(before), schema, options))
        await transaction.upsert(entries);
      transaction.manifest.settings = schema.settings;
      before.close();
    });
  } finally {
    before.close();
  }
}

/** What follows every write: reclaiming space, merging segments and saving the graph, each only when it is due. */
export async function tidy(
  workspace: Workspace,
  writer: IndexWriter<Settings>,
  signal?: AbortSignal,
  bulk = false,
): Promise<void> {
  try {
    if (writer.wasteful) {
      const { settings, dimension } = writer.manifest;
      const table = dimension > 0 ? await workspace.reader.read((view) => view.vectorTable()) : undefined;
      await rebuild(writer, {
        schema: new Schema(settings),
        dimension,
        known: ({ key }) => table?.packed(key),
        signal,
      });
    }
    await writer.mergeSegments(signal);
    await writer.checkpointGraph(signal, bulk);
  } catch (error) {
    // The write itself is safe, so a full disk must not make it look lost. The next write tries again.
    const failure = storageError(workspace.folder, error);
    if (!(failure instanceof BisonError && failure.code === 'STORAGE_FAILED')) throw error;
    process.emitWarning(failure);
  }
}

/**
 * Takes a new snapshot and encodes every document again, with any changed settings. The encoding holds no lock;
 * documents written meanwhile are encoded at the switch.
 */
export async function refresh(workspace: Workspace, changes: Partial<Settings>, task: TaskOptions): Promise<void> {
  const { signal, onProgress } = task;
  const { settings, documents: total } = await workspace.reader.read((view) => view.manifest);
  const schema = new Schema(restarted(settings, changes));
  const finish = (plan: Omit<Rebuild, 'schema'>) =>
    workspace.write(signal, async (writer) => {
      await rebuild(writer, { ...plan, schema, signal });
      await tidy(workspace, writer, signal, true);
    });
  if (schema.settings.model === 'none') return finish({ dimension: 0 });

  const tower = await workspace.towers.get(schema.settings, downloadOptions(task));
  const source = new Store(workspace.folder);
  const encoded = scratchDatabase('CREATE TABLE encoded (hash BLOB PRIMARY KEY, vectors BLOB)');
  let snapshot: SnapshotBuilder | undefined;
  try {
    snapshot = await takeSnapshot(storedDocuments(source), schema, tower.checkpoint, signal);
    const statistics = statisticsOf(schema.settings.encoding as Encoding, snapshot.connection);
    const options = { encoder: async () => ({ tower, statistics }), threads: workspace.options.threads, signal };
    let done = 0;
    for await (const entries of makeEntries(storedDocuments(source), schema, options)) {
      for (const { hash, vectors } of entries)
        encoded.sql('INSERT OR IGNORE INTO encoded VALUES (?, ?)').run(hash, vectors);
      done += entries.length;
      onProgress?.({ stage: 'encoding', done, total: Math.max(done, total) });
    }
    const known = ({ hash }: StoredRow) =>
      encoded.sql('SELECT vectors FROM encoded WHERE hash = ?').pluck().get(hash) as Buffer | undefined;
    await finish({ ...options, known, snapshot, dimension: tower.checkpoint.architecture.hidden });
  } finally {
    snapshot?.close();
    encoded.close();
    source.close();
  }
}
