import { exceeded } from '../../index/errors.js';
import { K1 } from '../../index/postings/bm25.js';
import { COMPLETION_DISCOUNT } from '../../index/postings/impacts.js';
import { DISCOUNT, MOST_MENDED } from '../search/mending.js';
import { countedWords, type Query } from '../search/query.js';
import { isEnglish } from '../text/spelling/real-words.js';
import { spelt } from '../text/spelling/respellings.js';
import type { Statistics } from '../text/weights.js';
import type { Occurrence } from '../text/words.js';
import { anyOf, type Dsl } from './filter.js';
import { FREQUENCY_SCALE } from './records.js';
import type { RemoteIndex } from './remote.js';

/** A cluster takes 1,024 clauses in a query, and filters and near words need some. */
const MOST_TERMS = 500;
/** A shorter word is near to too many. Without a list of the language's words, it must be longer still. */
const SHORTEST_TYPO = { english: 4, other: 7 };
const NEAR_WORDS = 5;

/** The query's words that are neither in the collection nor in the language. */
export async function typosIn(query: Query, remote: RemoteIndex, statistics?: Statistics): Promise<Occurrence[]> {
  const english = remote.layout.settings.language === 'english';
  const exempt = new Set([...query.phrases.flat(), query.unfinished]);
  const rare = spelt(query.text, query.tokens).filter(
    (token) =>
      !exempt.has(token) &&
      !token.word.stop &&
      token.word.text.length >= SHORTEST_TYPO[english ? 'english' : 'other'] &&
      (statistics?.documentFrequency(token.word.term) ?? 1) === 1,
  );
  if (rare.length === 0 || rare.length > MOST_TERMS) return [];
  const filters = rare.map(({ word }) => ({ term: { terms: word.term } }));
  const { aggregations } = await remote.search({
    query: anyOf(filters),
    size: 0,
    aggs: { known: { filters: { filters } } },
  });
  const { buckets } = aggregations.known as { buckets: { doc_count: number }[] };
  const unknown = rare.filter((_, i) => buckets[i].doc_count === 0);
  if (unknown.length > MOST_MENDED) return [];
  const real = await Promise.all(unknown.map(({ word }) => english && isEnglish(word.text)));
  return unknown.filter((_, i) => !real[i]);
}

/** BM25F for a query's words. `idf` is a guess, for a word that stands for many. */
export function wordsDsl(query: Query, typos: Occurrence[], idf: (term: string) => number, legacy: boolean): Dsl {
  // Before version 3, OpenSearch multiplies BM25 by k1 + 1.
  const unit = legacy ? 1 / (1 + K1 * FREQUENCY_SCALE) : 1;
  const counts = new Map<string, number>();
  const should: Dsl[] = [];
  for (const token of countedWords(query)) {
    const { text, term } = token.word;
    if (typos.includes(token)) {
      should.push({ fuzzy: { terms: { value: term, max_expansions: NEAR_WORDS, boost: unit * DISCOUNT } } });
    } else if (token === query.unfinished) {
      const typed = { term: { terms: { value: term, boost: unit } } };
      // Completions all count alike, and for less than the word itself does in a text of any likely length.
      const boost = (COMPLETION_DISCOUNT * Math.min(idf(term), 1)) / (1 + K1);
      should.push({ bool: { should: [typed, { constant_score: { filter: { prefix: { words: text } }, boost } }] } });
    } else {
      counts.set(term, (counts.get(term) ?? 0) + 1);
    }
  }
  if (counts.size > MOST_TERMS)
    throw exceeded('search', 'the number of distinct words', MOST_TERMS, 'Shorten the query');
  for (const [value, count] of counts) should.push({ term: { terms: { value, boost: unit * count } } });
  return should.length > 0 ? anyOf(should) : { match_none: {} };
}

export function phraseDsl(text: string, phrase: Occurrence[]): Dsl {
  const query = text.slice(phrase[0].start, Math.max(...phrase.map(({ end }) => end)));
  return { multi_match: { query, type: 'phrase', fields: ['text_*'] } };
}
