import { BisonError } from '../../index/errors.js';
import { Store } from '../../index/store.js';
import type { TaskOptions } from '../task.js';
import { adopt } from './adopt.js';
import { clicksIn } from './clicks.js';
import { Encoded } from './encoded.js';
import { Schema } from './schema.js';
import { trainedTowers } from './settings.js';
import { copyDocuments } from './switch.js';
import { isSound } from './trained.js';
import type { Workspace } from './workspace.js';

/**
 * Undoes the latest training. Only the one before it is kept, so the next rollback undoes them all. So does this one,
 * if that training's towers are damaged.
 */
export async function rollback(workspace: Workspace, task: TaskOptions): Promise<{ generation: number }> {
  const before = await workspace.reader.read((view) => view.manifest.settings);
  if (!before.learned) {
    throw new BisonError('BAD_OPTION', `${workspace.folder}: it is not trained, so there is nothing to roll back.`);
  }
  const sound = await Promise.all(
    trainedTowers({ previous: before.previous }).map((tower) => isSound(workspace.folder, tower)),
  );
  const learned = sound.every(Boolean) ? before.previous : undefined;
  const settings = { ...before, learned };
  using encoded = learned?.documentTower === before.learned.documentTower ? undefined : new Encoded();
  using store = new Store(workspace.folder);
  if (encoded) {
    const options = { ...task, ...workspace.encoding(settings, store), clicksOf: clicksIn(store, learned) };
    await copyDocuments(store, task.signal, (copy) =>
      encoded.fill(copy.changed(), new Schema(settings), { ...options, total: copy.size }),
    );
  }
  await adopt(workspace, before, { learned, encoded }, task.signal);
  return { generation: learned?.generation ?? 0 };
}
