import { exceeded } from '../../index/errors.js';
import type { KeywordIndex } from '../../index/postings/keyword-index.js';
import type { Clause } from '../../index/postings/max-score.js';
import type { Word } from '../../index/postings/tokens.js';
import { LIMITS } from '../limits.js';
import type { Analyzer, Occurrence } from '../text/words.js';

export interface Query {
  text: string;
  tokens: Occurrence[];
  phrases: Occurrence[][];
  /** The last word, if it is still being typed. */
  unfinished?: Occurrence;
  /** The likeliest spelling of the whole, the words that it replaces, and all that those may stand for. */
  mended?: { text: string; typed: Set<Occurrence>; near: NearWord[] };
}

export interface NearWord {
  word: Word;
  /** How much it counts, against a word that was typed. */
  share: number;
}

export interface WordClause extends Clause {
  word: Word;
  /** Whether it also matches the words that start with it. */
  prefix: boolean;
}

/**
 * A quote opens only at the start of a word and closes only at the end of one, so inch marks and stray quotes are text.
 */
const PHRASE =
  /(?<![^\s(,;:\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])["“„](?=\S)[^"“”„]+(?<=\S)["”“](?![\p{sc=Latin}\p{N}])/gu;

export function parseQuery(text: string, analyzer: Analyzer, options: { phrases: boolean; prefix: boolean }): Query {
  const tokens = analyzer.words(text);
  const quoted = options.phrases ? [...text.matchAll(PHRASE)] : [];
  if (quoted.length > LIMITS.phrases)
    throw exceeded('query', 'the number of quoted phrases', LIMITS.phrases, 'Remove some quotes');
  const phrases = quoted
    .map(({ 0: phrase, index }) => tokens.filter(({ start }) => start > index && start < index + phrase.length))
    .filter((phrase) => phrase.length > 0);
  const last = tokens.at(-1);
  return { text, tokens, phrases, unfinished: options.prefix && last?.end === text.length ? last : undefined };
}

/** The words that score. Stop words count only in a query that has nothing else, such as "to be or not to be". */
export function countedWords({ tokens, phrases, unfinished }: Query): Occurrence[] {
  const content = tokens.filter((token) => !token.word.stop || token === unfinished);
  if (content.length === 0) return tokens;
  // A phrase's documents must all be keyword matches, even if it is made of stop words.
  return [...content, ...phrases.filter((phrase) => phrase.every(({ word }) => word.stop)).flat()];
}

/** A clause for each distinct term. */
export function wordClauses(query: Query, keyword: KeywordIndex): WordClause[] {
  const { unfinished, mended } = query;
  const clauses = new Map<string, WordClause>();
  const add = (word: Word, share: number, prefix: boolean) => {
    const key = prefix ? '' : word.term;
    const impacts = prefix ? keyword.prefixImpacts(word.text, word.term) : keyword.impacts(word.term);
    clauses.set(key, { word, prefix, impacts, weight: (clauses.get(key)?.weight ?? 0) + share * impacts.idf });
  };
  for (const token of countedWords(query)) {
    // A typo may still match, in other people's clicks.
    if (!mended?.typed.has(token) || keyword.documentFrequency(token.word.term) > 0)
      add(token.word, 1, token === unfinished);
  }
  for (const { word, share } of mended?.near ?? []) if (!word.stop) add(word, share, false);
  return [...clauses.values()];
}
