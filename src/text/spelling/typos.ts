import { SLIPS } from './edits.js';

type Random = () => number;
/** Makes one slip at a letter of a word. */
type Slip = (word: string, at: number, random: Random) => string;

const pick = <T>(items: ArrayLike<T>, random: Random) => items[Math.floor(random() * items.length)];
const spliced = (word: string, at: number, removed: number, put = '') =>
  word.slice(0, at) + put + word.slice(at + removed);
const beside = (word: string, at: number, random: Random) => pick(SLIPS.get(word[at].toLowerCase()) ?? word, random);

const drop: Slip = (word, at) => spliced(word, at, 1);
const mistake: Slip = (word, at, random) => spliced(word, at, 1, beside(word, at, random));
const add: Slip = (word, at, random) => spliced(word, at + Math.round(random()), 0, beside(word, at, random));
const repeat: Slip = (word, at) => spliced(word, at, 0, word[at]);
const swap: Slip = (word, at) => spliced(word, at, 2, (word[at + 1] ?? '') + word[at]);
/** Each as often as it is listed. */
const LETTER_SLIPS = [drop, drop, drop, mistake, mistake, mistake, add, repeat, swap];

const SPACE_SLIPS = 0.1;
const SECOND_SLIPS = 0.15;
const WORD = /(?<![\p{L}\p{N}])[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}]{3,}(?![\p{L}\p{N}])/gu;

/** A text with one word misspelt, split, or run into the next. A text without a word of three letters stays as it is. */
export function withTypo(text: string, random: Random): string {
  const words = [...text.matchAll(WORD)];
  if (words.length === 0) return text;
  // The longer of two, since a word of more letters offers more slips.
  const [{ 0: word, index }] = [pick(words, random), pick(words, random)].sort((a, b) => b[0].length - a[0].length);
  const end = index + word.length;
  const kind = random();
  if (kind < SPACE_SLIPS && /^ \p{L}/u.test(text.slice(end))) return spliced(text, end, 1);
  if (kind > 1 - SPACE_SLIPS / 2 && word.length > 5)
    return spliced(text, index + 2 + Math.floor(random() * (word.length - 3)), 0, ' ');
  // The square root spares the first letters, as typists do.
  const slip = (typed: string) =>
    pick(LETTER_SLIPS, random)(typed, Math.floor(Math.sqrt(random()) * typed.length), random);
  return spliced(text, index, word.length, word.length > 6 && random() < SECOND_SLIPS ? slip(slip(word)) : slip(word));
}
