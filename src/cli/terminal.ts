import { once } from 'node:events';
import { constants } from 'node:os';
import { valuesAt } from '../../index/paths.js';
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

/** The progress bar that is on the screen, which a note must end first. */
export const screen: { shown?: { stage: string; bar: { stop(): void; update(done: number, payload: object): void } } } =
  {};

export function endProgress(): void {
  screen.shown?.bar.stop();
  screen.shown = undefined;
}

/** Writes a line to standard error. */
export function note(text: string): void {
  endProgress();
  process.stderr.write(`${printable(text)}\n`);
}

export class Interrupted extends Error {
  readonly exitCode: number;

  constructor(signal: 'SIGINT' | 'SIGTERM') {
    super('stopped, with nothing lost. Run the same command again to finish.');
    this.exitCode = 128 + constants.signals[signal];
  }
}
