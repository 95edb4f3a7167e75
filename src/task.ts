import { z } from 'zod';
import type { DownloadOptions } from './model/hub.js';
import { callback } from './options.js';

/** How far a long call has got. Downloads count bytes, training counts percent, and the other stages count records. */
export interface Progress {
  stage: 'reading' | 'downloading' | 'encoding' | 'indexing' | 'training' | 'reranking' | 'exporting';
  done: number;
  /** Unknown while the input is being read. */
  total?: number;
  /** In training: the recent steps' loss, and how long the rest of this run will take. */
  loss?: number;
  secondsLeft?: number;
}

export interface TaskOptions {
  /** Stops the call. What it had committed stays, and the same call again carries on from there. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export const taskOptions = z.strictObject({ signal: z.instanceof(AbortSignal).optional(), onProgress: callback });

export function downloadOptions({ signal, onProgress }: TaskOptions): DownloadOptions {
  return { signal, onDownload: (done, total) => onProgress?.({ stage: 'downloading', done, total }) };
}

/** Reports a stage's start, and gives what reports each further amount of it. */
export function counting(stage: Progress['stage'], total: number, { onProgress }: TaskOptions): (more: number) => void {
  let done = 0;
  const report = (more: number) => {
    done += more;
    if (total > 0) onProgress?.({ stage, done, total });
  };
  report(0);
  return report;
}
