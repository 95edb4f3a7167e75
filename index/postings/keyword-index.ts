import { LRUCache } from 'lru-cache';
import type { Manifest } from '../manifest.js';
import type { Scope } from '../ranking.js';
import type { Store } from '../store.js';
import type { EncodedList } from './codec.js';
import {
  addFrequencies,
  computeImpacts,
  type FieldStatistics,
  frequenciesIn,
  type Impacts,
  impactOn,
  unite,
} from './impacts.js';
import { boundOf, type Clause } from './max-score.js';
import { matchPhrase } from './phrase.js';
import { readPostings } from './segments.js';
import type { Token } from './tokens.js';

const CACHE_BYTES = 32 << 20;
/** A prefix stands for at most this many words. */
const COMPLETIONS = 20_000;

/** A field whose postings are kept apart, and that only adds to scores. It has no words to complete and no phrases. */
export interface HiddenField extends FieldStatistics {
  postings(term: string): Uint8Array;
}

/** BM25F over one commit, with one set of field weights. */
export class KeywordIndex {
  readonly fields: FieldStatistics[];
  private readonly cache = new LRUCache<string, Impacts>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ docs }) => 500 + 2 * docs.buffer.byteLength,
  });

  constructor(
    private readonly store: Store,
    private readonly manifest: Manifest<unknown>,
    private readonly live: Scope,
    weights: number[],
    private readonly hidden?: HiddenField,
  ) {
    this.fields = manifest.lengths.map(({ total, documents }, field) => ({
      weight: weights[field],
      averageLength: total / documents,
    }));
  }

  impacts(term: string): Impacts {
    const { fields, live, hidden } = this;
    return this.cached(term, () => {
      const own = frequenciesIn(this.postings(term, 'frequencies'), fields, live);
      const all = hidden?.weight ? addFrequencies(own, frequenciesIn(hidden.postings(term), [hidden], live)) : own;
      return computeImpacts(all, live);
    });
  }

  /** How many live documents hold a term. */
  readonly documentFrequency = (term: string): number => this.impacts(term).docs.length;

  /** The terms of the words that start with `prefix`, shortest words first. */
  completions(prefix: string): string[] {
    const terms = this.store
      .sql(`SELECT term FROM words WHERE word >= ? AND word < ? ORDER BY length(word), word LIMIT ${COMPLETIONS}`)
      .pluck()
      .all(prefix, `${prefix}\u{10ffff}`) as string[];
    return [...new Set(terms)];
  }

  /** A word that is still being typed, and whose own term is `term`. */
  prefixImpacts(prefix: string, term: string): Impacts {
    return this.cached(`${prefix}*`, () => {
      const others = this.completions(prefix).map((completion) => this.impacts(completion));
      return unite(this.impacts(term), others, this.live);
    });
  }

  /** The documents that hold these tokens in one field, at the same distances. */
  phrase(tokens: Token[]): number[] {
    return matchPhrase(tokens, (term) => ({
      frequencies: this.postings(term, 'frequencies'),
      positions: this.postings(term, 'positions'),
    }));
  }

  private postings(term: string, part: keyof EncodedList): Buffer {
    return readPostings(this.store, this.manifest.segments, term, part);
  }

  private cached(key: string, compute: () => Impacts): Impacts {
    const impacts = this.cache.get(key) ?? compute();
    this.cache.set(key, impacts);
    return impacts;
  }
}

/** Clauses in the order that pruning needs. Scoring in the same order gives the same sums, to the last bit. */
export function byBound<T extends Clause>(clauses: T[]): T[] {
  return clauses.toSorted((a, b) => boundOf(b) - boundOf(a));
}

export function keywordScore(clauses: Clause[], doc: number): number {
  let score = 0;
  for (const { impacts, weight } of clauses) score += weight * impactOn(impacts, doc);
  return score;
}
