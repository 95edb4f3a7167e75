import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { copyFile, cp, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Connection } from './connection.js';
import { storageError } from './errors.js';
import { refuseUnlessEmpty, syncFolder } from './files.js';
import { IndexReader } from './reader.js';
import { STORE_FILE } from './store.js';
import type { IndexView } from './view.js';

const PAGES_PER_STEP = 1024;

/**
 * Copies one commit of a live index into a new or empty folder, where the store appears whole or not at all.
 * The commit is verified first, or a rotation of backups would replace good ones with damaged ones. `verify` names any
 * other files that the commit needs.
 */
export async function backUp<Settings>(
  folder: string,
  out: string,
  verify: (view: IndexView<Settings>) => Promise<string[]>,
  signal?: AbortSignal,
): Promise<void> {
  const scratch = join(resolve(out), `partial-${randomUUID()}`);
  const copy = async ({ store, manifest: { graph } }: IndexView<Settings>, others: string[]) => {
    await mkdir(out, { recursive: true });
    for (const path of others) await cp(join(folder, path), join(out, path), { recursive: true });
    const progress = () => {
      signal?.throwIfAborted();
      return PAGES_PER_STEP;
    };
    await store.db
      .backup(scratch, { progress })
      .then(() => rename(scratch, join(out, STORE_FILE)))
      .finally(() => rm(scratch, { force: true }));
    // A writer may have replaced the graph by now. The copy then builds its own.
    if (graph) await copyFile(join(folder, graph.file), join(out, graph.file)).catch(() => {});
    syncFolder(out);
  };
  await refuseUnlessEmpty(out);
  // The open read keeps the copy on one commit, where other writers would otherwise make it start again.
  await IndexReader.once(folder, async (view: IndexView<Settings>) => {
    await copy(view, await verify(view)).catch((error) => {
      throw storageError(out, error);
    });
  });
}

/** Copies another live database of an index's folder, with its permissions, if there is one. */
export async function backUpBeside(folder: string, out: string, file: string): Promise<void> {
  const { mode } = statSync(join(folder, file), { throwIfNoEntry: false }) ?? {};
  if (mode === undefined) return;
  await writeFile(join(out, file), '', { mode });
  const connection = new Connection(join(folder, file));
  // As for the store, an open read keeps the copy from starting again at each write.
  connection.db.exec('BEGIN; SELECT count(*) FROM sqlite_schema');
  await connection.db.backup(join(out, file)).finally(() => connection.close());
}
