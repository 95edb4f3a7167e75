import { once } from 'node:events';
import { constants } from 'node:os';
import { Presets, SingleBar } from 'cli-progress';
import { valuesAt } from '../../index/paths.js';
import type { Progress, TaskOptions } from '../index.js';
import type { Change } from '../training/held-out.js';

/** Users' text must not reach a terminal as control codes, or break a line of ours. */
function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]+/gu, ' ');
}

/** Writes results to standard output, and waits if its reader is behind. */
export async function print(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

export function printLines(lines: string[]): Promise<void> {
  return print(lines.map((line) => `${printable(line).trimEnd()}\n`).join(''));
}

export function printJson(value: unknown): Promise<void> {
  return print(`${JSON.stringify(value, undefined, 2)}\n`);
}

/** Rows of cells as lines with aligned columns. */
export function aligned(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length);
  return rows.map((row) => row.map((cell, i) => cell.padEnd(widths[i])).join('  '));
}

const LABEL_LENGTH = 100;

/** A document's title, or else its first searched text. */
export function labelOf(document: unknown, fields: string[]): string {
  const text = String(fields.flatMap((field) => valuesAt(document, field)).find(Boolean) ?? '');
  return text.length > LABEL_LENGTH ? `${text.slice(0, LABEL_LENGTH - 3)}...` : text;
}

export const count = (n: number, noun: string, plural = `${noun}s`) =>
  `${n.toLocaleString('en')} ${n === 1 ? noun : plural}`;

export const arrow = ({ before, after }: Change, digits = 4) => `${before.toFixed(digits)} -> ${after.toFixed(digits)}`;

let shown: { stage: string; bar: SingleBar } | undefined;

function endProgress(): void {
  shown?.bar.stop();
  shown = undefined;
}

/** Writes a line to standard error. */
export function note(text: string): void {
  endProgress();
  process.stderr.write(`${printable(text)}\n`);
}

function showProgress({ stage, done, total, loss, secondsLeft = 0 }: Progress): void {
  // A log gets a line now and then in place of a bar, and nothing for stages that have no end in sight.
  const logged = !process.stderr.isTTY;
  if (logged && (total === undefined || (stage !== 'downloading' && !shown && (done === 0 || done === total)))) return;
  const unit = stage === 'downloading' ? 1e6 : 1;
  const payload = { loss: loss?.toFixed(3), seconds: Math.round(secondsLeft) };
  if (shown?.stage !== stage) {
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
    shown = { stage, bar: new SingleBar(options, Presets.shades_classic) };
    shown.bar.start(Math.round((total ?? 0) / unit), Math.round(done / unit), payload);
  }
  shown.bar.update(Math.round(done / unit), payload);
  if (done === total) endProgress();
}

export class Interrupted extends Error {
  readonly exitCode: number;

  constructor(signal: 'SIGINT' | 'SIGTERM') {
    super('stopped, with nothing lost. Run the same command again to finish.');
    this.exitCode = 128 + constants.signals[signal];
  }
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
