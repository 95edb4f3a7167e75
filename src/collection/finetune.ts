import { parseOptions } from '../options.js';
import { type FinetuneOptions, finetuneOptions, prepareFinetuning } from '../queries/finetune.js';
import type { FinetuneResult } from '../queries/finetuning.js';
import type { Progress } from '../task.js';
import type { Task } from '../text/tasks.js';
import { study } from './study.js';
import type { Workspace } from './workspace.js';

/** Trains a head, and makes it the collection's for its task. */
export async function finetune<T extends Task>(
  workspace: Workspace,
  given: FinetuneOptions<T>,
): Promise<FinetuneResult<T>> {
  const { signal } = parseOptions('finetune', finetuneOptions, given);
  const emit = (progress: Progress) => given.onProgress?.(progress);
  return study(workspace, new URL('./ladder/finetune-job.js', import.meta.url), { signal, emit }, () =>
    prepareFinetuning(given),
  );
}
