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
