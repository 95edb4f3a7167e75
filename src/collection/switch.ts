import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { storedDocuments } from '../../index/documents.js';
import { BisonError } from '../../index/errors.js';
import { overdue, pause } from '../../index/pace.js';
import { Staging } from '../../index/staging.js';
import type { Store } from '../../index/store.js';
import type { IndexWriter } from '../../index/writer.js';
import { restarted, type Settings, trainedTowers } from './settings.js';
import { tidy } from './tidy.js';
import { TOWERS_FOLDER } from './trained.js';
import type { Workspace } from './workspace.js';

/*
 * Refreshing, training and rolling back all do their long work without the write lock, and then switch to its result in
 * one commit.
 */

/** What has been chosen or learned, as opposed to what writes have added since. */
const chosen = (settings: Settings) => JSON.stringify(restarted(settings, {}));

/**
 * Lends a copy of one commit's documents, so that encoding them neither chases later writes nor keeps the log from
 * being emptied.
 */
export async function copyDocuments(
  store: Store,
  signal: AbortSignal | undefined,
  use: (copy: Staging) => Promise<void>,
): Promise<void> {
  using copy = new Staging();
  store.sql('BEGIN').run();
  for (const row of storedDocuments(store)) {
    copy.add(row, '');
    if (overdue()) await pause(signal);
  }
  store.sql('ROLLBACK').run();
  await use(copy);
}

export function changedMeanwhile(folder: string): BisonError {
  return new BisonError(
    'SETTINGS_CONFLICT',
    `${folder}: another refresh, training or rollback has changed its settings meanwhile. Run this one again.`,
  );
}

/** Makes a commit that was prepared for the settings `before`, provided that they still hold. */
export function switchOver(
  workspace: Workspace,
  before: Settings,
  signal: AbortSignal | undefined,
  commit: (writer: IndexWriter<Settings>) => Promise<void>,
): Promise<void> {
  // Hours of work may be at stake, so it waits for another writer however long that takes.
  return workspace.write({ signal, timeout: Number.POSITIVE_INFINITY }, async (writer) => {
    if (chosen(writer.manifest.settings) !== chosen(before)) throw changedMeanwhile(workspace.folder);
    await commit(writer);
    // A search in another process may be about to load a tower of the commit before, so those stay until next time.
    removeTowers(workspace.folder, [before, writer.manifest.settings].flatMap(trainedTowers));
    await tidy(workspace, writer, { signal, bulk: true });
  });
}

function removeTowers(folder: string, kept: string[]): void {
  const towers = join(folder, TOWERS_FOLDER);
  for (const name of existsSync(towers) ? readdirSync(towers) : []) {
    if (/^[0-9a-f]{64}$/.test(name) && !kept.includes(name))
      rmSync(join(towers, name), { recursive: true, force: true });
  }
}
