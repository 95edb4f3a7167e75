import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { BisonError, type ErrorCode } from '../../index/errors.js';
import { writeFolder } from '../../index/files.js';
import type { Progress, TaskOptions } from '../task.js';

/** How a checkpoint's name ends. */
export const RUN_FILE = 'run.safetensors';

export interface Request {
  module: string;
  input: unknown;
}

export type Reply =
  | { event: unknown }
  | { result: unknown }
  | { error: { code: ErrorCode; message: string; stack?: string; expected: boolean } };

export interface Channel<Event> {
  signal?: AbortSignal;
  emit(event: Event): void;
}

/**
 * Runs a job in a child process. A training step blocks its thread for a long time, TF.js keeps global state, and the
 * runtime keeps its peak memory; this way the caller's process has none of that, and never loads TF.js.
 */
export async function runJob<Input, Result, Event>(
  module: URL,
  input: Input,
  { signal, emit }: Channel<Event>,
): Promise<Result> {
  signal?.throwIfAborted();
  // The parent's flags, such as --eval or --inspect, do not apply to the child. Its standard output is not for results.
  const child = fork(new URL('./child.js', import.meta.url), {
    execArgv: [],
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  // A child that has died cannot be told anything, and its exit is reported below.
  const send = (message: Request | 'stop') => child.send(message, () => {});
  const stop = () => send('stop');
  let outcome: { result: unknown } | { failure: unknown } | undefined;
  child.on('message', (reply: Reply) => {
    try {
      if ('event' in reply) emit(reply.event as Event);
      else if ('result' in reply) outcome ??= reply;
      else if (reply.error.expected) throw new BisonError(reply.error.code, reply.error.message);
      else throw Object.assign(new Error(), reply.error);
    } catch (failure) {
      outcome ??= { failure };
      stop();
    }
  });
  signal?.addEventListener('abort', stop);
  send({ module: module.href, input });
  const [code, killedBy] = await once(child, 'close').finally(() => signal?.removeEventListener('abort', stop));

  signal?.throwIfAborted();
  if (outcome && 'result' in outcome) return outcome.result as Result;
  throw (
    outcome?.failure ??
    new BisonError(
      'TRAINING_FAILED',
      `training: its process ended with ${killedBy ?? `code ${code}`}, so nothing was changed. Check that there are 3 GB of memory free, and run it again to resume.`,
    )
  );
}

/** Runs a job that fills a new or empty folder, which gets a whole model or nothing. Checkpoints last until it has. */
export function runInto<Result>(
  out: string,
  module: URL,
  { signal, onProgress }: TaskOptions,
  prepare: () => Promise<object>,
): Promise<Result> {
  return writeFolder(out, async (folder) => {
    const emit = (progress: Progress) => onProgress?.(progress);
    const result = await runJob<object, Result, Progress>(module, { ...(await prepare()), folder }, { signal, emit });
    for (const name of await readdir(folder)) if (name.includes(RUN_FILE)) await rm(join(folder, name));
    return result;
  });
}
