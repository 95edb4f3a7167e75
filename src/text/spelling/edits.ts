const KEYBOARD = ['qwertyuiop', 'asdfghjkl', 'zxcvbnm'];
const VOWELS = 'aeiouy';
/** Letters that people take for one another by their sound. */
const ALIKE = [VOWELS, 'ckq', 'csz', 'gj', 'fv', 'mn', 'dt', 'bp'];

/** For each letter, those that a finger or an ear may slip to. */
export const SLIPS = new Map(
  KEYBOARD.flatMap((keys, row) =>
    [...keys].map((key, i): [string, string] => {
      const [above = '', below = ''] = [KEYBOARD[row - 1], KEYBOARD[row + 1]];
      const touching = [keys[i - 1], keys[i + 1], above[i], above[i + 1], below[i - 1], below[i]].join('');
      return [key, (touching + ALIKE.filter((group) => group.includes(key)).join('')).replaceAll(key, '')];
    }),
  ),
);

/** What a common slip costs, where any other edit costs 1. */
const COMMON = 0.7;
const DOUBLING = 0.5;
/** People seldom get the first letter wrong. */
const FIRST_LETTER = 0.3;

const doubled = (word: string, i: number) => word[i] === word[i - 1];
const dropped = (meant: string, i: number) => (doubled(meant, i) ? DOUBLING : COMMON);
const added = (typed: string, i: number) => (doubled(typed, i) ? DOUBLING : VOWELS.includes(typed[i]) ? 0.85 : 1);
const swapped = (a: string, b: string) => (a === b ? 0 : SLIPS.get(a)?.includes(b) ? 0.85 : 1.15);

/** Damerau and Levenshtein's distance, in which the edits that people often make cost less. Past `limit` it gives up. */
export function editCost(typed: string, meant: string, limit = Number.POSITIVE_INFINITY): number {
  let [older, previous] = [[0], [0]];
  for (let j = 0; j < meant.length; j++) previous.push(previous[j] + dropped(meant, j));
  for (let i = 0; i < typed.length; i++) {
    const extra = added(typed, i);
    const row = [previous[0] + extra];
    let least = row[0];
    for (let j = 0; j < meant.length; j++) {
      let cost = Math.min(
        previous[j + 1] + extra,
        row[j] + dropped(meant, j),
        previous[j] + swapped(typed[i], meant[j]),
      );
      if (typed[i] === meant[j - 1] && typed[i - 1] === meant[j]) cost = Math.min(cost, older[j - 1] + COMMON);
      row.push(cost);
      least = Math.min(least, cost);
    }
    if (least > limit + DOUBLING) return Number.POSITIVE_INFINITY;
    [older, previous] = [previous, row];
  }
  return previous[meant.length] + (typed[0] === meant[0] ? 0 : FIRST_LETTER);
}
