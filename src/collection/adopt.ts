import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { writeClicks } from '../../index/clicks.js';
import { syncFolder } from '../../index/files.js';
import { overdue, pause } from '../../index/pace.js';
import type { Transaction } from '../../index/transaction.js';
import { TASKS } from '../text/tasks.js';
import { type ClickRow, clicksIn, useClicks } from './clicks.js';
import type { Encoded } from './encoded.js';
import { rebuild } from './rebuild.js';
import { Schema } from './schema.js';
import { type Learned, type Settings, trainedTowers } from './settings.js';
import { changedMeanwhile, switchOver } from './switch.js';
import { isSound, TOWERS_FOLDER } from './trained.js';
import type { Workspace } from './workspace.js';

export interface Adoption {
  learned?: Learned;
  previous?: Learned;
  /** The rows of a new generation. */
  clicks?: ClickRow[];
  /** Where new towers wait, each under its fingerprint. */
  towers?: string;
  /** The documents' vectors, if their tower changes. */
  encoded?: Encoded;
}

async function moveTowers(from: string, folder: string, names: string[]): Promise<void> {
  const to = join(folder, TOWERS_FOLDER);
  for (const name of names) {
    if (!existsSync(join(from, name)) || (await isSound(folder, name))) continue;
    await mkdir(to, { recursive: true });
    await rm(join(to, name), { recursive: true, force: true });
    await rename(join(from, name), join(to, name));
    for (const changed of [to, folder]) syncFolder(changed);
  }
}

/** Switches a collection to what it has learned, in one commit, and catches up with writes since `before`. */
export function adopt(workspace: Workspace, before: Settings, adoption: Adoption, signal?: AbortSignal): Promise<void> {
  const { learned, previous, clicks = [], towers, encoded } = adoption;
  return switchOver(workspace, before, signal, async (writer) => {
    const { dimension } = writer.manifest;
    const settings = { ...writer.manifest.settings, learned, previous };
    // A refresh with the same settings may still have found other weights, or numbered the fields anew.
    const renumbered = before.searched.some((name, field) => settings.searched[field] !== name);
    if (settings.encoding?.fingerprint !== before.encoding?.fingerprint || (encoded && renumbered)) {
      throw changedMeanwhile(workspace.folder);
    }
    if (towers) await moveTowers(towers, workspace.folder, trainedTowers(settings));
    // Loaded first, so that no search waits for it, and a tower that cannot be loaded is never switched to.
    if (settings.encoding) await (await workspace.towers.forQueries(settings)).warmUp();
    for (const task of TASKS) {
      if (learned?.heads?.[task] !== before.learned?.heads?.[task]) await workspace.towers.head(settings, task);
    }

    const prepare = async (transaction: Transaction<Settings>) => {
      const present = clicksIn(transaction.store, before.learned);
      for (const { id, clicks: row, inherited } of clicks) {
        // If its earlier clicks have gone, the document was deleted meanwhile, and one with its id is another.
        if (!inherited || present(id)) writeClicks(transaction.store, learned?.generation as number, id, row);
        if (overdue()) await pause(signal);
      }
      await useClicks(transaction, settings, signal);
      transaction.manifest.settings = settings;
    };
    if (!encoded) return writer.commit(prepare);
    const known = isDeepStrictEqual(settings.encoding, before.encoding) ? encoded.known : undefined;
    const encoding = workspace.encoding(settings, writer.store);
    await rebuild(writer, { ...encoding, schema: new Schema(settings), dimension, prepare, known, signal });
  });
}
