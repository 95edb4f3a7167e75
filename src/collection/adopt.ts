import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { writeClicks } from '../../index/clicks.js';
import { BisonError } from '../../index/errors.js';
import { syncFolder } from '../../index/files.js';
import { overdue, pause } from '../../index/pace.js';
import { Store } from '../../index/store.js';
import type { Transaction } from '../../index/transaction.js';
import type { TaskOptions } from '../task.js';
import { type Clicks, clicksIn, useClicks } from './clicks.js';
import { Encoded } from './encoded.js';
import { rebuild } from './rebuild.js';
import { Schema } from './schema.js';
import { type Encoding, type Learned, type Settings, trainedTowers } from './settings.js';
import { statisticsOf } from './statistics.js';
import { copyDocuments, switchOver } from './switch.js';
import { TOWERS_FOLDER } from './towers.js';
import type { Workspace } from './workspace.js';

export interface Adoption {
  learned?: Learned;
  previous?: Learned;
  /** The rows of a new generation, by document id. */
  clicks?: [id: string, clicks: Clicks][];
  /** Where new towers wait, each under its fingerprint. */
  towers?: string;
  /** The documents' vectors, if their tower changes. */
  encoded?: Encoded;
}

function moveTowers(from: string, folder: string, names: string[]): void {
  const to = join(folder, TOWERS_FOLDER);
  for (const name of names.filter((name) => existsSync(join(from, name)) && !existsSync(join(to, name)))) {
    mkdirSync(to, { recursive: true });
    renameSync(join(from, name), join(to, name));
    for (const changed of [to, folder]) syncFolder(changed);
  }
}

/** Switches a collection to what it has learned, in one commit, and catches up with writes since `before`. */
export function adopt(workspace: Workspace, before: Settings, adoption: Adoption, signal?: AbortSignal): Promise<void> {
  const { learned, previous, clicks = [], towers, encoded } = adoption;
  return switchOver(workspace, before, signal, async (writer) => {
    const { dimension } = writer.manifest;
    const settings = { ...writer.manifest.settings, learned, previous };
    if (towers) moveTowers(towers, workspace.folder, trainedTowers(settings));
    // Loaded first, so that no search waits for it, and a tower that cannot be loaded is never switched to.
    if (settings.encoding) await (await workspace.towers.forQueries(settings)).warmUp();

    const prepare = async (transaction: Transaction<Settings>) => {
      for (const [id, row] of clicks) {
        writeClicks(transaction.store, learned?.generation as number, id, row);
        if (overdue()) await pause(signal);
      }
      await useClicks(transaction, settings, signal);
      transaction.manifest.settings = settings;
    };
    if (!encoded) return writer.commit(prepare);
    const { threads } = workspace.options;
    const encoder = encoderFor(workspace, settings, writer.store);
    await rebuild(writer, {
      schema: new Schema(settings),
      dimension,
      prepare,
      encoder,
      known: encoded.known,
      threads,
      signal,
    });
  });
}

function encoderFor(workspace: Workspace, settings: Settings, store: Store) {
  return async () => ({
    tower: await workspace.towers.get(settings),
    statistics: statisticsOf(settings.encoding as Encoding, store),
  });
}

/** Undoes the latest training. The one before that is then the last that is kept, so the next undoes all of them. */
export async function rollback(workspace: Workspace, task: TaskOptions): Promise<{ generation: number }> {
  const before = await workspace.reader.read((view) => view.manifest.settings);
  if (!before.learned) {
    throw new BisonError('BAD_OPTION', `${workspace.folder}: it is not trained, so there is nothing to roll back.`);
  }
  const learned = before.previous;
  const result = { generation: learned?.generation ?? 0 };
  if (learned?.documentTower === before.learned.documentTower) {
    await adopt(workspace, before, { learned }, task.signal);
    return result;
  }

  const settings = { ...before, learned };
  const store = new Store(workspace.folder);
  const encoded = new Encoded();
  try {
    const { threads } = workspace.options;
    const options = {
      ...task,
      threads,
      encoder: encoderFor(workspace, settings, store),
      clicksOf: clicksIn(store, learned),
    };
    await copyDocuments(store, task.signal, (copy) =>
      encoded.fill(copy.changed(), new Schema(settings), { ...options, total: copy.size }),
    );
    await adopt(workspace, before, { learned, encoded }, task.signal);
    return result;
  } finally {
    encoded.close();
    store.close();
  }
}
