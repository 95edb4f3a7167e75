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
const CODE = /\p{N}|\p{L}[_@.:\\=]+\p{L}|\p{L}['’](?!s\b)\p{L}|_|\p{Ll}\p{Lu}|\p{Lu}-\p{Lu}/u;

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

/** Each two of these words that have just a space or a hyphen between them. */
export function neighbours(text: string, tokens: Occurrence[]): Occurrence[][] {
  return tokens
    .slice(1)
    .flatMap((next, i) => (/^[\s-]$/.test(text.slice(tokens[i].end, next.start)) ? [[tokens[i], next]] : []));
}

/** The listed word, if there is one, that two neighbours make together. */
export function joining(typed: Occurrence[], list: Pick<WordList, 'has'>): Respelling[] {
  const word = typed.map(({ word }) => word.text).join('');
  return list.has(word) ? [{ words: [word], typed, cost: SPACE_COST }] : [];
}

function inCaseOf(typed: string, words: string): string {
  if (typed === typed.toLowerCase()) return words;
  return typed === typed.toUpperCase() ? words.toUpperCase() : words[0].toUpperCase() + words.slice(1);
}

/** A text with respellings that do not overlap put in. */
export function respelt(text: string, changes: Respelling[]): string {
  let whole = text;
  for (const { words, typed } of changes.toSorted((a, b) => b.typed[0].start - a.typed[0].start)) {
    const [{ start }, { end }] = [typed[0], typed[typed.length - 1]];
    whole = whole.slice(0, start) + inCaseOf(text.slice(start, end), words.join(' ')) + whole.slice(end);
  }
  return whole;
}

/** The best of each set of respellings that concern the same words, best first. */
export function apart<T extends Respelling & { score: number }>(candidates: T[]): T[] {
  const kept: T[] = [];
  const taken = new Set<Occurrence>();
  for (const candidate of candidates.toSorted((a, b) => b.score - a.score)) {
    if (candidate.typed.some((token) => taken.has(token))) continue;
    for (const token of candidate.typed) taken.add(token);
    kept.push(candidate);
  }
  return kept;
}
