import { impactOn } from '../../index/postings/impacts.js';
import type { KeywordIndex } from '../../index/postings/keyword-index.js';
import type { Word } from '../../index/postings/tokens.js';
import type { Scope } from '../../index/ranking.js';
import { isEnglish } from '../text/spelling/real-words.js';
import {
  apart,
  joining,
  neighbours,
  type Respelling,
  respellings,
  respelt,
  spelt,
} from '../text/spelling/respellings.js';
import type { WordList } from '../text/spelling/word-list.js';
import type { Analyzer, Occurrence } from '../text/words.js';
import type { NearWord, Query } from './query.js';

/** Adds to the log odds of each of one word's respellings. */
export type Rater = (token: Occurrence, rivals: Respelling[]) => number[];

/** What a query is mended against. */
export interface Vocabulary {
  analyzer: Analyzer;
  english: boolean;
  /** The documents' own words, without learned clicks. */
  keyword: KeywordIndex;
  /** Read only for a query that has an unknown word. */
  words(): WordList;
  /** The documents that a correction must be found in. */
  scope: Scope;
  /** A word as those documents write it, which may be another form with the same stem. */
  written(word: Word): string;
  rater?(text: string): Promise<Rater | undefined>;
}

/** What a near word counts for, against a typed one. */
export const DISCOUNT = 0.7;
/** The log odds that one edit costs. */
const EDIT = 4;
/** At most this many near words stand for a typo, each at least this likely beside the best. */
const RIVALS = { most: 3, odds: 0.1 };
/** A query with more unknown words than this is in another language, or is no query. */
export const MOST_MENDED = 6;
/** Of a common word's documents, about this many are looked at. */
const SAMPLED = 500;
/** So many of the query's rarest words help to choose. */
const CONTEXT_WORDS = 12;
/** Without a list of the language's words, a short one or a distant one is as likely real as misspelt. */
const CAUTIOUS = { letters: 7, cost: 1 };

/**
 * How many eligible documents hold a respelling's words, where each counts for more the more of the query's other words
 * it holds. So "pool filtr" finds "filter", though the collection has more of "filth".
 */
function support({ words }: Respelling, others: string[], { analyzer, keyword, scope }: Vocabulary): number {
  const terms = analyzer.words(words.join(' ')).map(({ word }) => keyword.impacts(word.term));
  const [{ docs }, ...rest] = terms.sort((a, b) => a.docs.length - b.docs.length);
  const context = others.map((term) => keyword.impacts(term));
  const eligible = docs.filter((doc) => scope.mask[doc] === 1 && rest.every((other) => impactOn(other, doc) > 0));
  const stride = Math.ceil(eligible.length / SAMPLED);
  let total = 0;
  for (let i = 0; i < eligible.length; i += stride) {
    let shared = 0;
    for (const other of context) if (impactOn(other, eligible[i]) > 0) shared += other.idf;
    total += stride * Math.exp(shared);
  }
  return total;
}

/**
 * The score of an unknown word's being meant as it is, such as a name. A long word is seldom near another by chance, and
 * a large collection has rare words near to anything. The numbers were fitted on training queries.
 */
function asTyped({ word }: Occurrence, others: string[], { scope }: Vocabulary): number {
  return 0.5 * (Math.log(scope.size) - word.text.length) - (others.length > 0 ? 3 : 5.5);
}

/** The respellings of an unknown word that are worth weighing. */
async function rivalsOf(token: Occurrence, pairs: Occurrence[][], vocabulary: Vocabulary): Promise<Respelling[]> {
  const list = vocabulary.words();
  const { text } = token.word;
  // "not able" is no slip for "notable".
  const halves = pairs.filter((pair) => pair.includes(token) && !pair.some(({ word }) => word.stop));
  const joined = halves.flatMap((pair) => joining(pair, list));
  const near = respellings(token, list);
  if (!(vocabulary.english && /^[a-z\d]+$/.test(text))) {
    return [...joined, ...near.filter(({ cost }) => text.length >= CAUTIOUS.letters && cost <= CAUTIOUS.cost)];
  }
  return near.length > 0 && (await isEnglish(text)) ? joined : [...joined, ...near];
}

/**
 * Matches each word that the collection does not know to near words that it does. Identifiers, real words, quoted
 * phrases and a word that is still being typed are left alone.
 */
export async function mend(query: Query, vocabulary: Vocabulary): Promise<Query> {
  const { analyzer, keyword } = vocabulary;
  const known = ({ word }: Occurrence) => word.stop || keyword.documentFrequency(word.term) > 0;
  const begun = (token: Occurrence) =>
    token === query.unfinished && keyword.prefixImpacts(token.word.text, token.word.term).docs.length > 0;
  if (query.tokens.every(known)) return query;
  const quoted = new Set(query.phrases.flat());
  const tokens = spelt(query.text, query.tokens).filter((token) => !quoted.has(token));
  const unknown = tokens.filter((token) => !known(token) && !begun(token));
  if (unknown.length > MOST_MENDED) return query;

  const terms = new Set(query.tokens.filter((token) => known(token) && !token.word.stop).map(({ word }) => word.term));
  const others = [...terms]
    .sort((a, b) => keyword.documentFrequency(a) - keyword.documentFrequency(b))
    .slice(0, CONTEXT_WORDS);
  const pairs = neighbours(query.text, tokens);
  const choices = [];
  let rater: Rater | undefined;
  for (const token of unknown) {
    const supported = (await rivalsOf(token, pairs, vocabulary))
      .map((rival) => ({ ...rival, score: Math.log(support(rival, others, vocabulary)) - EDIT * rival.cost }))
      .filter(({ score }) => score > asTyped(token, others, vocabulary));
    if (supported.length > 1) rater ??= await vocabulary.rater?.(query.text);
    const rated = supported.length > 1 ? rater?.(token, supported) : undefined;
    const rivals = supported
      .map((rival, i) => ({ ...rival, score: rival.score + (rated?.[i] ?? 0) }))
      .sort((a, b) => b.score - a.score);
    if (rivals.length > 0) choices.push({ ...rivals[0], rivals: rivals.slice(0, RIVALS.most) });
  }

  const chosen = apart(choices);
  if (chosen.length === 0) return query;
  const near = chosen.flatMap(({ score: best, rivals }): NearWord[] => {
    const odds = rivals.map(({ score }) => Math.exp(score - best));
    const total = odds.reduce((a, b) => a + b);
    return rivals.flatMap(({ words }, i) =>
      odds[i] < RIVALS.odds
        ? []
        : analyzer.words(words.join(' ')).map(({ word }) => ({ word, share: (DISCOUNT * odds[i]) / total })),
    );
  });
  const written = (text: string) => (/^\d/.test(text) ? text : vocabulary.written(analyzer.word(text)));
  const text = respelt(
    query.text,
    chosen.map((choice) => ({ ...choice, words: choice.words.map(written) })),
  );
  return { ...query, mended: { text, typed: new Set(chosen.flatMap(({ typed }) => typed)), near } };
}
