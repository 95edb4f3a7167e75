import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { backUp } from '../../index/backup.js';
import { BisonError } from '../../index/errors.js';
import { LOCK_FILE, withWriteLock } from '../../index/lock.js';
import { unlessAborted } from '../../index/pace.js';
import { Store } from '../../index/store.js';
import { callback, iterable, parseOptions } from '../options.js';
import { type TaskOptions, taskOptions } from '../task.js';
import { runJob } from '../training/process.js';
import { DEFAULT_MINUTES, type TrainingOptions, trainingOptions } from '../training/recipe.js';
import { adopt } from './adopt.js';
import { ENCODED_FILE, Encoded } from './encoded.js';
import type { Climb, ClimbEvent, Summit } from './ladder/climb.js';
import { type Evidence, takeIn } from './ladder/intake.js';
import { RUNGS, type Rung, type RungReport, type TrainResult } from './ladder/report.js';
import type { Settings } from './settings.js';
import { TOWERS_FOLDER } from './towers.js';
import type { Workspace } from './workspace.js';

export interface TrainOptions extends Evidence, TrainingOptions, TaskOptions {
  /** Which rungs to try. Default: all. */
  rungs?: Rung[];
  /** Called as each rung is judged. */
  onRung?: (report: RungReport) => void;
}

const trainOptions = trainingOptions.extend({
  ...taskOptions.shape,
  clicks: iterable.optional(),
  queries: z.instanceof(Map).optional(),
  qrels: z.instanceof(Map).optional(),
  rungs: z.array(z.enum(RUNGS)).min(1).optional(),
  onRung: callback,
});

/** The folder of an index that holds a training's work until it ends. */
const TRAINING_FOLDER = 'training';

/** Empties the folder but for its lock and, if the training may be resumed, its checkpoints. */
function clear(folder: string, resumable: boolean): void {
  for (const name of readdirSync(folder)) {
    if (name !== LOCK_FILE && !(resumable && name.endsWith('.safetensors')))
      rmSync(join(folder, name), { recursive: true, force: true });
  }
}

/** Climbs the ladder in a process of its own, on a copy of the index, and switches to the result if it wins. */
export async function train(workspace: Workspace, given: TrainOptions): Promise<TrainResult> {
  const { clicks, queries, qrels, rungs = RUNGS, signal } = parseOptions('train', trainOptions, given);
  const options = trainingOptions.strip().parse(given);
  if (clicks ? queries || qrels : !(queries && qrels)) {
    throw new BisonError('BAD_OPTION', 'train: give either clicks, or both queries and qrels.');
  }
  const deadline = Date.now() + 60_000 * (options.minutes ?? DEFAULT_MINUTES);
  const folder = join(workspace.folder, TRAINING_FOLDER);
  const copy = join(folder, 'copy');

  async function run(): Promise<TrainResult> {
    const store = new Store(workspace.folder);
    const onRead = (done: number) => given.onProgress?.({ stage: 'reading', done });
    const { entries, intake } = await unlessAborted(takeIn(given, store, { signal, onRead }), signal).finally(() =>
      store.close(),
    );
    let before!: Settings;
    await backUp<Settings>(
      workspace.folder,
      copy,
      async ({ manifest }) => {
        before = manifest.settings;
        return [];
      },
      signal,
    );

    const { threads } = workspace.options;
    const job = {
      index: workspace.folder,
      folder,
      copy,
      moved: workspace.towers.moved,
      entries,
      rungs,
      options: { ...options, threads },
      deadline,
    };
    const emit = (event: ClimbEvent) =>
      'rung' in event ? given.onRung?.(event.rung) : given.onProgress?.(event.progress);
    const { adoption, ...result } = await runJob<Climb, Summit, ClimbEvent>(
      new URL('./ladder/climb.js', import.meta.url),
      job,
      { signal, emit },
    );

    if (adoption) {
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
    }
    return { ...result, input: intake };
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
