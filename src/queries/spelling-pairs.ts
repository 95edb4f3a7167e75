import type { Examples } from '../formats/examples.js';
import { editCost } from '../text/spelling/edits.js';
import { withTypo } from '../text/spelling/typos.js';
import { queryKey } from '../training/held-out.js';
import { randomFor } from '../training/random.js';

/** How many typed words may stand for how many of the correction's. */
const MATCHES = [
  [1, 1],
  [1, 2],
  [2, 1],
  [1, 3],
  [1, 0],
  [0, 1],
];

/** Past this many words, a pair is no query and its correction, and its words are simply matched in order. */
const MOST_ALIGNED = 24;

/** What each typed word becomes. Of two that are joined, the first becomes the whole and the second nothing. */
export function aligned(typed: string[], meant: string[]): string[] {
  if (Math.max(typed.length, meant.length) > MOST_ALIGNED)
    return typed.map((word, i) => (typed.length === meant.length ? meant[i] : word));
  const best = new Map<string, { cost: number; words: string[] }>([['0 0', { cost: 0, words: [] }]]);
  for (let i = 0; i <= typed.length; i++) {
    for (let j = 0; j <= meant.length; j++) {
      for (const [a, b] of MATCHES) {
        const before = best.get(`${i - a} ${j - b}`);
        if (!before) continue;
        const [from, to] = [typed.slice(i - a, i).join(' '), meant.slice(j - b, j).join(' ')];
        const cost = before.cost + (from === to ? 0 : editCost(from, to));
        if (cost < (best.get(`${i} ${j}`)?.cost ?? Number.POSITIVE_INFINITY)) {
          best.set(`${i} ${j}`, { cost, words: [...before.words, ...[to, ''].slice(0, a)] });
        }
      }
    }
  }
  return best.get(`${typed.length} ${meant.length}`)?.words as string[];
}

/** Examples as misspelt queries and right ones. Only if none is misspelt are typos made, the same ones each time. */
export function spellingCases(examples: Examples['spelling'][]): {
  misspelt: Required<Examples['spelling']>[];
  right: string[];
} {
  const right = [...new Set(examples.map(({ text, correction = text }) => correction))];
  const wrong = (pairs: Examples['spelling'][]) =>
    pairs.flatMap(({ text, correction = text }) =>
      queryKey(text) === queryKey(correction) ? [] : [{ text, correction }],
    );
  const given = wrong(examples);
  const made = () =>
    wrong(right.map((correction) => ({ text: withTypo(correction, randomFor('typo', correction)), correction })));
  return { misspelt: given.length > 0 ? given : made(), right };
}
