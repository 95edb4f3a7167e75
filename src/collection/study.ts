import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { backUp } from '../../index/backup.js';
import { LOCK_FILE, withWriteLock } from '../../index/lock.js';
import { runJob } from '../training/process.js';
import type { RegimenOptions } from '../training/recipe.js';
import { adopt } from './adopt.js';
import { ENCODED_FILE, Encoded } from './encoded.js';
import type { Findings, Study } from './ladder/site.js';
import type { Settings } from './settings.js';
import { TOWERS_FOLDER } from './trained.js';
import type { Workspace } from './workspace.js';

/** The folder of an index that holds a training's work until it ends. */
const TRAINING_FOLDER = 'training';

/** Empties the folder but for its lock and, if the training may be resumed, its checkpoints. */
function clear(folder: string, resumable: boolean): void {
  for (const name of readdirSync(folder)) {
    if (name !== LOCK_FILE && !(resumable && name.endsWith('.safetensors')))
      rmSync(join(folder, name), { recursive: true, force: true });
  }
}

/**
 * Runs any kind of training in a process of its own, on a copy of the index, and switches to what it finds. A
 * collection has one at a time.
 */
export function study<Result, Event>(
  workspace: Workspace,
  module: URL,
  { signal, emit }: { signal?: AbortSignal; emit(event: Event): void },
  prepare: () => Promise<{ options: RegimenOptions }>,
): Promise<Result> {
  const folder = join(workspace.folder, TRAINING_FOLDER);
  const copy = join(folder, 'copy');

  async function run(): Promise<Result> {
    const input = await prepare();
    let before!: Settings;
    const note = async ({ manifest }: { manifest: { settings: Settings } }) => {
      before = manifest.settings;
      return [];
    };
    await backUp<Settings>(workspace.folder, copy, note, signal);
    const { threads = workspace.options.threads, device = workspace.options.device } = input.options;
    const options = { ...input.options, threads, device };
    const job = { ...input, options, index: workspace.folder, folder, copy, moved: workspace.towers.moved };
    const { result, adoption } = await runJob<Study, Findings<Result>, Event>(module, job, { signal, emit });
    if (!adoption) return result;

    const learned = { ...adoption.learned, generation: (before.learned?.generation ?? 0) + 1 };
    const encoded =
      learned.documentTower === before.learned?.documentTower ? undefined : new Encoded(join(folder, ENCODED_FILE));
    const change = {
      learned,
      previous: before.learned,
      clicks: adoption.clicks,
      towers: join(folder, TOWERS_FOLDER),
      encoded,
    };
    await adopt(workspace, before, change, signal).finally(() => encoded?.close());
    return result;
  }

  mkdirSync(folder, { recursive: true });
  return withWriteLock(folder, { timeout: 0, holder: 'training' }, async () => {
    clear(folder, true);
    let finished = false;
    try {
      const result = await run();
      finished = true;
      return result;
    } finally {
      clear(folder, !finished);
    }
  });
}
