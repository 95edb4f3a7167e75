import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { BisonError } from './errors.js';
import { syncFolder } from './files.js';
import { STORE_FILE, Store } from './store.js';

const PAGES_PER_STEP = 1024;

/** Copies one commit of a live index into a new or empty folder. The store appears there whole or not at all. */
export async function backUp(folder: string, out: string, signal?: AbortSignal): Promise<void> {
  if (existsSync(out) && (await readdir(out)).length > 0) {
    throw new BisonError('BAD_OPTION', `${out}: the folder is not empty. Back up into a new one.`);
  }
  await mkdir(out, { recursive: true });
  const scratch = join(resolve(out), `partial-${randomUUID()}`);
  const store = new Store(folder);
  try {
    // An open read keeps the copy on one commit, where other writers would otherwise make it start again.
    store.sql('BEGIN').run();
    const { graph } = store.manifest();
    await store.db.backup(scratch, {
      progress() {
        signal?.throwIfAborted();
        return PAGES_PER_STEP;
      },
    });
    await rename(scratch, join(out, STORE_FILE));
    // A writer may have replaced the graph by now. The copy then builds its own.
    if (graph) await copyFile(join(folder, graph.file), join(out, graph.file)).catch(() => {});
    syncFolder(out);
  } finally {
    store.close();
    await rm(scratch, { force: true });
  }
}
