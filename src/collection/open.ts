import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { BisonError, quote } from '../../index/errors.js';
import { withWriteLock } from '../../index/lock.js';
import { Store } from '../../index/store.js';
import { parseOptions } from '../options.js';
import { checkDevice, type Hardware, hardware } from '../runtime/devices.js';
import {
  conflict,
  DEFAULT_SETTINGS,
  differences,
  type IndexOptions,
  indexOptions,
  requested,
  restarted,
  type Settings,
  withoutTowers,
} from './settings.js';
import { Workspace } from './workspace.js';

export interface OpenOptions extends IndexOptions, Hardware {
  /** The field that holds a document's id. It is stored, and cannot be changed later. Default: `id` or `_id`. */
  id?: string;
  /** Create the collection if it is absent. Default: true. */
  create?: boolean;
  /** How long a write waits for another handle or process to finish its own, in milliseconds. Default: 30,000. */
  lockTimeout?: number;
}

const openOptions = indexOptions.extend({
  id: z.string().min(1).optional(),
  create: z.boolean().default(true),
  ...hardware,
  lockTimeout: z.number().nonnegative().default(30_000),
});

export async function openWorkspace(path: string, options: OpenOptions): Promise<Workspace> {
  if (typeof path !== 'string' || path === '')
    throw new BisonError('BAD_OPTION', `open: ${quote(path)} is not a path. Name the index's folder.`);
  const { create, threads, device, lockTimeout, ...given } = parseOptions('open', openOptions, options);
  await checkDevice(device);
  const folder = resolve(path);
  const wanted = requested(given);
  if (create && !Store.exists(folder)) {
    mkdirSync(folder, { recursive: true });
    await withWriteLock(folder, { timeout: lockTimeout }, async () => {
      if (!Store.exists(folder)) Store.create(folder, { ...DEFAULT_SETTINGS, ...wanted });
    });
  }
  const workspace = new Workspace(folder, { threads, device, lockTimeout });
  try {
    await reconcile(workspace, wanted);
    return workspace;
  } catch (error) {
    await workspace.close();
    throw error;
  }
}

/**
 * An empty collection takes the settings asked for. A filled one must have them already, though its model may have
 * moved.
 */
async function reconcile(workspace: Workspace, wanted: Partial<Settings>): Promise<void> {
  const { settings, documents } = await workspace.reader.read((view) => view.manifest);
  for (const name of differences(settings, wanted)) {
    const refusal = conflict(workspace.folder, settings, name);
    if (documents === 0) {
      return workspace.write({}, (writer) =>
        writer.commit((transaction) => {
          if (transaction.manifest.documents > 0) throw refusal;
          transaction.clear(0);
          transaction.manifest.settings = restarted(withoutTowers(settings), wanted);
        }),
      );
    }
    if (name !== 'model' || settings.model === 'none' || wanted.model === 'none') throw refusal;
    workspace.towers.moved = { from: settings.model, to: wanted.model as string };
    await workspace.towers.base(settings);
  }
}
