import { z } from 'zod';
import { unlessAborted } from '../../index/pace.js';
import type { Examples } from '../formats/examples.js';
import { BASE_MODEL, openCheckpoint } from '../model/checkpoint.js';
import { iterable, type Many, parseOptions } from '../options.js';
import { downloadOptions, type TaskOptions, taskOptions } from '../task.js';
import { TASKS, type Task } from '../text/tasks.js';
import { runInto } from '../training/process.js';
import { deadlineOf, type RegimenOptions, regimenOptions } from '../training/recipe.js';
import type { FinetuneResult, Finetuning } from './finetuning.js';
import { splitExamples } from './labelled.js';

export interface FinetuneOptions<T extends Task = Task> extends RegimenOptions, TaskOptions {
  task: T;
  train: Many<Examples[T]>;
  /** What it is scored on. Default: a tenth of `train`, which is then not learned from. */
  dev?: Many<Examples[T]>;
  /** The encoder to start from. Default: the collection's query tower, or else the base model. */
  model?: string;
}

export const finetuneOptions = regimenOptions.extend({
  ...taskOptions.shape,
  task: z.enum(TASKS),
  train: iterable,
  dev: iterable.optional(),
  model: z.string().min(1).optional(),
});

/** Reads the examples and fetches the model, so that the job needs neither the caller's iterables nor a network. */
export async function prepareFinetuning<T extends Task>(
  given: FinetuneOptions<T>,
): Promise<Omit<Finetuning<T>, 'folder'>> {
  const options = regimenOptions.strip().parse(given);
  const deadline = deadlineOf(options);
  const examples = await unlessAborted(splitExamples(given.task, given), given.signal);
  const model = given.model && (await openCheckpoint(given.model, downloadOptions(given))).name;
  return { ...examples, task: given.task, model, options, deadline };
}

/** Trains a head, and saves it with its encoder in a new or empty folder. If it is stopped, the same call again resumes. */
export async function finetuneModel<T extends Task>(
  given: FinetuneOptions<T> & { out: string },
): Promise<FinetuneResult<T>> {
  const { out, model = BASE_MODEL } = parseOptions(
    'finetune',
    finetuneOptions.extend({ out: z.string().min(1) }),
    given,
  );
  return runInto(out, new URL('./finetuning.js', import.meta.url), given, () => prepareFinetuning({ ...given, model }));
}
