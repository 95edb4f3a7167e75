import { type StoredRow, storedDocuments } from '../../index/documents.js';
import { damaged } from '../../index/errors.js';
import { type SnapshotBuilder, snapshotFrequencies } from '../../index/snapshot.js';
import { Store } from '../../index/store.js';
import type { Transaction } from '../../index/transaction.js';
import type { IndexWriter } from '../../index/writer.js';
import { clicksIn } from './clicks.js';
import { type EntryOptions, makeEntries } from './entries.js';
import type { Schema } from './schema.js';
import type { Settings } from './settings.js';

export interface Rebuild extends Omit<EntryOptions<StoredRow>, 'clicksOf'> {
  schema: Schema;
  dimension: number;
  /** A snapshot to store in place of the present one. */
  snapshot?: SnapshotBuilder;
  /** Other changes for the same commit, which are made before any document is indexed. */
  prepare?: (transaction: Transaction<Settings>) => Promise<void>;
}

/** Indexes the stored documents afresh in one commit. Readers see the old index until it lands. */
export async function rebuild(
  writer: IndexWriter<Settings>,
  { schema, dimension, snapshot, prepare, ...options }: Rebuild,
): Promise<void> {
  await writer.commit(async (transaction) => {
    const { documents } = transaction.manifest;
    // A second connection still sees the documents after the transaction has cleared them.
    using before = new Store(writer.store.folder);
    await prepare?.(transaction);
    transaction.clear(dimension);
    if (snapshot) await transaction.replaceSnapshot(snapshotFrequencies(snapshot.connection));
    else if (dimension === 0) await transaction.replaceSnapshot([]);
    const clicksOf = clicksIn(writer.store, schema.settings.learned);
    for await (const entries of makeEntries(storedDocuments(before), schema, { ...options, clicksOf }))
      await transaction.upsert(entries);
    if (transaction.manifest.documents !== documents) throw damaged(before.folder, 'documents are missing');
    transaction.manifest.settings = schema.settings;
  });
}
