import { Presets, SingleBar } from 'cli-progress';
import type { Progress, TaskOptions } from '../index.js';
import { endProgress, Interrupted, screen } from './terminal.js';

function showProgress({ stage, done, total, loss, secondsLeft = 0 }: Progress): void {
  // A log gets a line now and then in place of a bar, and nothing for stages that have no end in sight.
  const logged = !process.stderr.isTTY;
  if (logged && (total === undefined || (stage !== 'downloading' && !screen.shown && (done === 0 || done === total))))
    return;
  const unit = stage === 'downloading' ? 1e6 : 1;
  const payload = { loss: loss?.toFixed(3), seconds: Math.round(secondsLeft) };
  if (screen.shown?.stage !== stage) {
    endProgress();
    const left = logged ? '' : ', {eta_formatted} left';
    const amounts: Partial<Record<typeof stage, string>> = {
      downloading: `{value}/{total} MB of the model${left}`,
      reranking: `{value}/{total} queries${left}`,
      training: '{value}%, loss {loss}, {seconds} s left',
    };
    const format =
      total === undefined
        ? `${stage} {value} records`
        : `${stage} {bar} ${amounts[stage] ?? `{value}/{total} documents${left}`}`;
    const options = {
      format,
      barsize: 24,
      clearOnComplete: !logged,
      noTTYOutput: true,
      notTTYSchedule: 15_000,
      etaBuffer: 100,
      linewrap: true,
    };
    const bar = new SingleBar(options, Presets.shades_classic);
    screen.shown = { stage, bar };
    bar.start(Math.round((total ?? 0) / unit), Math.round(done / unit), payload);
  }
  screen.shown.bar.update(Math.round(done / unit), payload);
  if (done === total) endProgress();
}

/** Runs a long call with a progress bar. The first Ctrl-C stops it cleanly, and a second at once. */
export async function asTask<T>(call: (task: Required<TaskOptions>) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const stop = (signal: 'SIGINT' | 'SIGTERM') => controller.abort(new Interrupted(signal));
  process.once('SIGINT', stop).once('SIGTERM', stop);
  try {
    return await call({ signal: controller.signal, onProgress: showProgress });
  } finally {
    endProgress();
    process.off('SIGINT', stop).off('SIGTERM', stop);
  }
}
