import type { Occurrence } from '../words.js';
import { SPELT, type WordList } from './word-list.js';

/** What some typed words may have been meant as. */
export interface Respelling {
  /** One word, or two that ran together. */
  words: string[];
  /** One word, or the two halves of one that was split. */
  typed: Occurrence[];
  cost: number;
}

const SPACE_COST = 0.7;
/** The shortest half of a word that ran together with another. */
const SHORTEST_PART = 2;
/** A quantity with its unit, as in 18volt. */
const QUANTITY = /^(\d{1,4})(\p{L}{4,})$/u;
/** What makes a run of text a code, an address or a contraction: digits, signs between letters, or a capital within a word. */
const CODE = /\p{N}|\p{L}[_@.:\\='’]+\p{L}|_|\p{Ll}\p{Lu}/u;

/** The most that a misspelling of a word of this length may cost. */
const allowance = ({ length }: string) =>
  length < 3 ? 0 : length < 4 ? 0.7 : length < 6 ? 1.3 : length < 8 ? 1.75 : 2.2;

/** The words of a text that are language, and not part of an identifier. */
export function spelt(text: string, tokens: Occurrence[]): Occurrence[] {
  const shouting = !/\p{Ll}/u.test(text);
  const codes = [...text.matchAll(/\S+/g)]
    .filter(([run]) => (CODE.test(run) && !QUANTITY.test(run)) || (!shouting && /\p{Lu}{2}/u.test(run)))
    .map(({ 0: run, index }) => ({ start: index, end: index + run.length }));
  return tokens.filter(
    ({ word, start }) =>
      (SPELT.test(word.text) || QUANTITY.test(word.text)) &&
      !codes.some((code) => code.start <= start && start < code.end),
  );
}

/** The listed words that one typed word is near to, or that it falls into. */
export function respellings(token: Occurrence, list: Pick<WordList, 'has' | 'near'>): Respelling[] {
  const { text } = token.word;
  const typed = [token];
  const quantity = QUANTITY.exec(text)?.slice(1);
  if (quantity) return list.has(quantity[1]) ? [{ words: quantity, typed, cost: SPACE_COST }] : [];
  const found = list.near(text, allowance(text)).map(({ word, cost }) => ({ words: [word], typed, cost }));
  for (let at = SHORTEST_PART; at <= text.length - SHORTEST_PART; at++) {
    const words = [text.slice(0, at), text.slice(at)];
    if (words.every((word) => list.has(word))) found.push({ words, typed, cost: SPACE_COST });
  }
  return found;
}

/** The listed word, if there is one, that two neighbours make without the space between them. */
export function joining(first: Occurrence, second: Occurrence | undefined, list: Pick<WordList, 'has'>): Respelling[] {
  const word = first.word.text + second?.word.text;
  return second?.start === first.end + 1 && list.has(word)
    ? [{ words: [word], typed: [first, second], cost: SPACE_COST }]
    : [];
}

/** A text with respellings that do not overlap put in. */
export function respelt(text: string, changes: Respelling[]): string {
  return changes
    .toSorted((a, b) => b.typed[0].start - a.typed[0].start)
    .reduce(
      (whole, { words, typed }) =>
        whole.slice(0, typed[0].start) + words.join(' ') + whole.slice(typed[typed.length - 1].end),
      text,
    );
}

/** The best of each set of respellings that concern the same words, best first. */
export function apart<T extends Respelling & { score: number }>(candidates: T[]): T[] {
  const taken = new Set<Occurrence>();
  return candidates
    .toSorted((a, b) => b.score - a.score)
    .filter(({ typed }) => !typed.some((token) => taken.has(token)) && typed.map((token) => taken.add(token)));
}
