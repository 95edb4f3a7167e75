import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { BisonError } from './errors.js';
import { syncFolder } from './files.js';
import { IndexReader } from './reader.js';
import { STORE_FILE, storageError } from './store.js';
import type { IndexView } from './view.js';

const PAGES_PER_STEP = 1024;

/**
 * Copies one commit of a live index into a new or empty folder, where the store appears whole or not at all.
 * The commit is verified first, or a rotation of backups would replace good ones with damaged ones.
 */
export async function backUp<Settings>(
  folder: string,
  out: string,
  verify: (view: IndexView<Settings>) => Promise<void>,
  signal?: AbortSignal,
): Promise<void> {
  const scratch = join(resolve(out), `partial-${randomUUID()}`);
  const copy = async ({ store, manifest: { graph } }: IndexView<Settings>) => {
    await mkdir(out, { recursive: true });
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
  if (existsSync(out) && (await readdir(out).catch(() => [out])).length > 0) {
    throw new BisonError('BAD_OPTION', `${out}: it exists and is not empty. Back up into a new folder.`);
  }
  // The open read keeps the copy on one commit, where other writers would otherwise make it start again.
  const reader = new IndexReader<Settings>(folder);
  await reader
    .read(async (view) => {
      await verify(view);
      await copy(view).catch((error) => {
        throw storageError(out, error);
      });
    })
    .finally(() => reader.close());
}
