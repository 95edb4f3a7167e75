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

const [SLIP, VOWEL_ADDED, OTHER] = [0.85, 0.85, 1.15];

/** `SLIPS` as bits, by character code, since this is the inner loop of every search for near words. */
const slipBits = new Int32Array(128);
for (const [key, others] of SLIPS) for (const other of others) slipBits[key.charCodeAt(0)] |= 1 << other.charCodeAt(0);
const swapped = (a: number, b: number) =>
  a === b ? 0 : a < 128 && b >= 97 && b < 128 && slipBits[a] & (1 << b) ? SLIP : OTHER;

let rows = [0, 1, 2].map(() => new Float64Array(0));

/** Damerau and Levenshtein's distance, in which the edits that people often make cost less. Past `limit` it gives up. */
export function editCost(typed: string, meant: string, limit = Number.POSITIVE_INFINITY): number {
  if (rows[0].length <= meant.length) rows = rows.map(() => new Float64Array(2 * meant.length + 1));
  const dropped = (j: number) => (j > 0 && meant.charCodeAt(j) === meant.charCodeAt(j - 1) ? DOUBLING : COMMON);
  const opening = typed[0] === meant[0] ? 0 : FIRST_LETTER;
  rows[0][0] = 0;
  for (let j = 0; j < meant.length; j++) rows[0][j + 1] = rows[0][j] + dropped(j);
  for (let i = 0, before = -1; i < typed.length; i++) {
    const previous = rows[i % 3];
    const row = rows[(i + 1) % 3];
    const older = rows[(i + 2) % 3];
    const letter = typed.charCodeAt(i);
    const added = letter === before ? DOUBLING : VOWELS.includes(typed[i]) ? VOWEL_ADDED : 1;
    row[0] = previous[0] + added;
    let least = row[0];
    for (let j = 0, last = -1; j < meant.length; j++) {
      const other = meant.charCodeAt(j);
      let cost = Math.min(previous[j + 1] + added, row[j] + dropped(j), previous[j] + swapped(letter, other));
      if (letter === last && before === other) cost = Math.min(cost, older[j - 1] + COMMON);
      row[j + 1] = cost;
      least = Math.min(least, cost);
      last = other;
    }
    // A swap that ends in the next row may still come in a little below this one.
    if (least + opening > limit + OTHER - COMMON) return Number.POSITIVE_INFINITY;
    before = letter;
  }
  return rows[typed.length % 3][meant.length] + opening;
}
