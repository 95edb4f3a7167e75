import { aligned } from '../src/cli/terminal.js';

const TURN = 50;

export function printTable(title: string, rows: (string | number)[][]): void {
  console.log(`\n${title}\n${aligned(rows.map((row) => row.map(String))).join('\n')}`);
}

/** How long a call takes, in milliseconds. */
export async function timed(call: () => unknown): Promise<number> {
  const start = performance.now();
  await call();
  return performance.now() - start;
}

/** The time of each call, one after another. */
export async function timeEach<T>(items: T[], call: (item: T) => unknown): Promise<number[]> {
  const times: number[] = [];
  for (const item of items) times.push(await timed(() => call(item)));
  return times;
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))];
}

export const median = (values: number[]) => percentile(values, 0.5);

/** Each call's times for the second half of the items, after the first has warmed it up. They take turns, so that all meet the same noise. */
export async function timeInTurns<T>(items: T[], calls: ((item: T) => unknown)[]): Promise<number[][]> {
  const times = calls.map((): number[] => []);
  for (let from = 0; from < items.length; from += TURN) {
    for (const [i, call] of calls.entries()) times[i].push(...(await timeEach(items.slice(from, from + TURN), call)));
  }
  return times.map((all) => all.slice(items.length >> 1));
}
