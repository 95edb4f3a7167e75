import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 8;
let sliceEnd = 0;

/** Whether long-running work has had its turn, and should `await pause()` so that searches get theirs. */
export function overdue(): boolean {
  return performance.now() > sliceEnd;
}

/** Lets the event loop run, then stops the work if it has been aborted. */
export async function pause(signal?: AbortSignal): Promise<void> {
  await setImmediate();
  signal?.throwIfAborted();
  sliceEnd = performance.now() + SLICE_MS;
}

/** Stops waiting as soon as the signal aborts, even for work that has stalled, such as a silent pipe. */
export function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}
