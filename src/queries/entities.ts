import { logSoftmax, mean } from '../metrics/arithmetic.js';
import type { TokenSpan } from '../text/features.js';
import type { Pieces } from '../text/pieces.js';
import type { Entity, LabelledSpan } from '../text/spans.js';
import { SPACELESS } from '../text/words.js';
import type { Head } from './head.js';

/** What gets one tag: some pieces, and their characters. */
export type Unit = TokenSpan & Omit<LabelledSpan, 'type'>;

/** Whether a place is between two letters, or within a number such as 19.99. */
function withinWord(text: string, at: number): boolean {
  const pair = text.slice(at - 1, at + 1);
  return (
    (/^[\p{L}\p{N}\p{M}]{2}$/u.test(pair) && !SPACELESS.test(pair)) ||
    /\d[.,]\d/.test(text.slice(Math.max(0, at - 2), at + 2))
  );
}

/** Words and signs. In a script without spaces an entity may end anywhere, so there each piece stands alone. */
export function unitsOf(text: string, { starts, ends }: Pieces): Unit[] {
  const units: Unit[] = [];
  for (const [i, start] of starts.entries()) {
    const last = units.at(-1);
    if (last?.end === start && (last.start === start || withinWord(text, start))) {
      Object.assign(last, { to: i + 1, end: ends[i] });
    } else units.push({ from: i, to: i + 1, start, end: ends[i] });
  }
  return units;
}

/* Tag 0 is O. Type n has the tags 2n + 1, which begins an entity, and 2n + 2, which goes on with one. */
export const tagCount = (types: string[]) => 1 + 2 * types.length;
const goesOn = (tag: number) => tag > 0 && tag % 2 === 0;

export function tagsOf(units: Unit[], entities: LabelledSpan[], types: string[]): number[] {
  const owners = units.map((unit) => entities.find(({ start, end }) => start < unit.end && unit.start < end));
  return owners.map((owner, i) => (owner ? 2 * types.indexOf(owner.type) + (owner === owners[i - 1] ? 2 : 1) : 0));
}

/** The likeliest tags in which only an entity that has begun goes on (Viterbi). */
export function bestTags(logOdds: number[][]): number[] {
  const best = (scores: number[]) => scores.indexOf(Math.max(...scores));
  const pointers: number[][] = [];
  let scores = logOdds[0]?.map((_, tag) => (tag === 0 ? 0 : Number.NEGATIVE_INFINITY)) ?? [];
  for (const odds of logOdds) {
    const [before, free] = [scores, best(scores)];
    const from = odds.map((_, tag) => (goesOn(tag) ? (before[tag] > before[tag - 1] ? tag : tag - 1) : free));
    scores = odds.map((value, tag) => value + before[from[tag]]);
    pointers.push(from);
  }
  const tags = [best(scores)];
  for (const from of pointers.toReversed()) tags.push(from[tags[tags.length - 1]]);
  return tags.reverse().slice(1);
}

export async function findEntities(head: Head, types: string[], text: string): Promise<Entity[]> {
  const { pieces, over } = await head.read(text);
  const units = unitsOf(text, pieces);
  const logOdds = units.map((unit) => logSoftmax(over(unit)));
  const tags = bestTags(logOdds);
  return tags.flatMap((tag, first) => {
    if (tag === 0 || goesOn(tag)) return [];
    let last = first;
    while (goesOn(tags[last + 1])) last++;
    const [{ start }, { end }] = [units[first], units[last]];
    const score = mean(tags.slice(first, last + 1).map((own, i) => Math.exp(logOdds[first + i][own])));
    return [{ type: types[tag >> 1], text: text.slice(start, end), start, end, score }];
  });
}
