import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { BisonError } from '../../index/errors.js';
import { CLICK_LOG, readClicks } from '../formats/clicks.js';
import { callback, parseOptions } from '../options.js';
import { type TaskOptions, taskOptions } from '../task.js';
import { deadlineOf, type TrainingOptions, trainingOptions } from '../training/recipe.js';
import type { ClimbEvent } from './ladder/climb.js';
import { type Evidence, evidenceOptions, isOneKind, readEvidence } from './ladder/intake.js';
import { RUNGS, type Rung, type RungReport, type TrainResult } from './ladder/report.js';
import { study } from './study.js';
import type { Workspace } from './workspace.js';

export interface TrainOptions extends Evidence, TrainingOptions, TaskOptions {
  /** Which rungs to try. Default: all. */
  rungs?: Rung[];
  /** Called as each rung is judged. */
  onRung?: (report: RungReport) => void;
}

const trainOptions = trainingOptions.extend({
  ...taskOptions.shape,
  ...evidenceOptions.shape,
  rungs: z.array(z.enum(RUNGS)).min(1).optional(),
  onRung: callback,
});

/** Climbs the ladder, and switches to the result if it wins. */
export async function train(workspace: Workspace, given: TrainOptions): Promise<TrainResult> {
  const { rungs = RUNGS, signal } = parseOptions('train', trainOptions, given);
  const options = trainingOptions.strip().parse(given);
  const served = join(workspace.folder, CLICK_LOG);
  const useServed = !(given.clicks || given.queries || given.qrels) && existsSync(served);
  const evidence = useServed ? { clicks: readClicks(served) } : given;
  if (!isOneKind(evidence)) {
    throw new BisonError(
      'BAD_OPTION',
      'train: give either clicks, or both queries and qrels. Given neither, it reads the clicks that a server of this index has logged.',
    );
  }
  const deadline = deadlineOf(options);
  const emit = (event: ClimbEvent) =>
    'rung' in event ? given.onRung?.(event.rung) : given.onProgress?.(event.progress);
  return study(workspace, new URL('./ladder/climb.js', import.meta.url), { signal, emit }, async () => ({
    ...(await readEvidence(evidence, workspace.folder, given)),
    rungs,
    options,
    deadline,
  }));
}
