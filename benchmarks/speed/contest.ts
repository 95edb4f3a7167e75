import type { Dataset } from '../dataset.js';
import { median, printTable } from '../report.js';

/** What each part of the speed benchmark is given. */
export interface Contest extends Dataset {
  /** Our index, and LanceDB's. */
  ours: string;
  theirs: string;
  /** The documents with their text in one field, as JSON Lines. */
  pooled: string;
  /** A Python that has peers/requirements.txt. */
  python?: string;
  rounds: number;
}

/** A system, and a run of it that gives its milliseconds. */
export type Entrant = [name: string, run: () => Promise<number>];

/** Each one's median time. They take turns, so that a slow spell of the machine falls on all of them. */
export async function race(entrants: Entrant[], rounds: number): Promise<number[]> {
  const times = entrants.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [i, [, run]] of entrants.entries()) times[i].push(await run());
  }
  return times.map(median);
}

/** The setting with which a trial is quickest. */
export async function quickest<T>(settings: T[], trial: (setting: T) => Promise<number>): Promise<T> {
  const times: number[] = [];
  for (const setting of settings) times.push(await trial(setting));
  return settings[times.indexOf(Math.min(...times))];
}

/** Races the entrants, and prints each time as `shown` gives it, and as a multiple of the first one's. */
export async function printRace(title: string, entrants: Entrant[], rounds: number, shown: (time: number) => number) {
  const times = await race(entrants, rounds);
  printTable(`${title}, median of ${rounds}`, [
    ['', '', 'our speed-up'],
    ...entrants.map(([name], i) => [name, Math.round(shown(times[i])), (times[i] / times[0]).toFixed(2)]),
  ]);
}

/** One of several even parts. */
export const share = (parts: number, part: number, texts: string[]) => texts.filter((_, i) => i % parts === part);
