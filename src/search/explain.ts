import { impactOn } from '../../index/postings/impacts.js';
import type { WordWeights } from '../text/weights.js';
import type { Leg, Ranked } from './fusion.js';
import type { Query, WordClause } from './query.js';

/** A word of the query. */
export interface QueryWord {
  word: string;
  /** Its stem. */
  term: string;
  /** Its BM25 weight within the query, which steers the network's attention. A stop word has 0. */
  weight: number;
  /** How many documents hold it. */
  documents: number;
}

/** Why a hit has its score: the legs' parts add up to it. */
export interface Explanation extends Pick<Ranked<unknown>, 'identifier' | 'deep'> {
  /**
   * BM25F, and what each query word earns from the document's own text. `learned` is the rest, which comes from other
   * people's clicks and so is not given by word.
   */
  keyword?: Leg & { words: { word: string; score: number }[]; learned?: number };
  /** The cosine of the best passage; in hybrid mode, with the query after feedback. */
  semantic?: Leg;
  /** What re-ranking added, to put its own score in place of the legs'. */
  rerank?: { part: number };
}

export function explainQuery(
  { text, tokens }: Query,
  weights: WordWeights,
  documents: (term: string) => number,
): QueryWord[] {
  return tokens.map(({ word: { term, stop }, start, end }) => ({
    word: text.slice(start, end),
    term,
    weight: stop ? 0 : (weights.get(term) ?? 0),
    documents: documents(term),
  }));
}

/** `clauses` leave learned clicks out, and `learned` says whether the score did not. */
export function explainHit(
  { doc, score: _, keyword, ...others }: Ranked<number>,
  clauses: WordClause[],
  learned: boolean,
): Explanation {
  if (!keyword) return others;
  const words = clauses
    .map(({ word, impacts, weight }) => ({ word: word.text, score: weight * impactOn(impacts, doc) }))
    .filter(({ score }) => score > 0);
  const rest = words.reduce((left, { score }) => left - score, keyword.score);
  return { keyword: { ...keyword, words, ...(learned && { learned: rest }) }, ...others };
}
