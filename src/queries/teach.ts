import { join } from 'node:path';
import { CLASSIFIER, MLM_DECODER } from '../model/heads.js';
import type { Model } from '../model/save.js';
import type { Engine } from '../runtime/engine.js';
import type { TaskOptions } from '../task.js';
import { type LoopOptions, type LoopResult, optimize } from '../training/loop.js';
import { RUN_FILE } from '../training/process.js';
import type { Regimen } from '../training/recipe.js';
import { runKey } from '../training/resume.js';
import { type Course, type Lesson, SpanObjective } from '../training/spans.js';
import { paceOf } from '../training/towers.js';

/** What every run of one job shares. */
export interface Classroom extends TaskOptions {
  engine: Engine;
  /** Where checkpoints go, and all that must be the same for one to be resumed. */
  folder: string;
  origin: unknown[];
}

/** A head starts from nothing, and has further to go than the encoder below it. */
const HEAD_PACE = 20;

/** The pace of each parameter when a head is trained on an encoder. Words weigh the same there, so gates stay as they are. */
export function headPace(name: string): number {
  if (/\.gate$|segment_embeddings|pooler\.power/.test(name)) return 0;
  return name.startsWith(CLASSIFIER) || name.startsWith(MLM_DECODER) ? HEAD_PACE : paceOf(name);
}

/** Runs a course on a model, in place, until `deadline` at the latest. */
export function teach<L extends Lesson>(
  name: string,
  model: Model,
  course: Course<L>,
  { deadline, ...regimen }: Regimen & Partial<Pick<LoopOptions, 'steps' | 'pace'>> & { deadline: number },
  { engine, folder, origin, signal, onProgress }: Classroom,
): Promise<LoopResult> {
  return optimize(engine, model.parameters, new SpanObjective(course, model.architecture, regimen), {
    pace: headPace,
    ...regimen,
    seconds: (deadline - Date.now()) / 1000,
    checkpoint: { file: join(folder, `${name}.${RUN_FILE}`), key: runKey([regimen, ...origin]) },
    signal,
    onProgress,
  });
}
