import { LRUCache } from 'lru-cache';
import { byBound } from '../../../index/postings/keyword-index.js';
import { maxScore } from '../../../index/postings/max-score.js';
import { wordClauses } from '../../search/query.js';
import type { Features } from '../../text/features.js';
import { type Random, sample } from '../../training/random.js';
import { fieldWeights } from '../settings.js';
import type { Corpus } from './corpus.js';
import type { Judged } from './log.js';
import type { Space } from './space.js';

const REMEMBERED_QUERIES = 50_000;

/** A query as training draws it. */
export interface Mined {
  text: string;
  query: Features;
  vector: Float32Array;
  /** By group. */
  gains: Map<number, number>;
  positives: number[];
  /** Nearest first. None is relevant, a duplicate of one that is, or a newcomer. */
  semantic(n: number): Promise<number[]>;
  keyword(n: number): number[];
}

/** Finds hard negatives in the index. Each query is searched with its latest vector, so they keep up with the tower. */
export class Miner {
  readonly size: number;
  private readonly vectors = new LRUCache<number, Float32Array>({ max: REMEMBERED_QUERIES });

  constructor(
    private readonly corpus: Corpus,
    private readonly space: Space,
    private readonly lessons: Judged[],
  ) {
    this.size = lessons.length;
  }

  readonly observe = (example: number, vector: Float32Array): void => void this.vectors.set(example, vector);

  /** With up to `positives` of its relevant documents. */
  async draw(example: number, positives: number, random: Random): Promise<Mined> {
    const { corpus, space } = this;
    const { view } = corpus;
    const { text, gains: byDoc } = this.lessons[example];
    const query = await corpus.mended(text);
    const vector = this.vectors.get(example) ?? (await space.encode(text));
    const gains = new Map([...byDoc].map(([doc, gain]) => [corpus.group(doc), gain]));
    const negatives = (hits: { doc: number }[]) =>
      hits.map(({ doc }) => doc).filter((doc) => !corpus.isNewcomer(doc) && !gains.has(corpus.group(doc)));
    // Relevant documents may take up the top of a ranking, but there is a limit to how far past them it is worth going.
    const depth = (n: number) => n + Math.min(byDoc.size, n);
    return {
      text,
      query: corpus.queryFeatures(space.tower.featurizer, text)[0],
      vector,
      gains,
      positives: sample(byDoc.keys(), positives, random),
      semantic: async (n) => negatives(await space.nearest(vector, depth(n))).slice(0, n),
      keyword: (n) => {
        const clauses = wordClauses(query, view.keywordIndex(fieldWeights(corpus.settings)));
        return negatives(maxScore(byBound(clauses), depth(n), view.live, view.tieBreak)).slice(0, n);
      },
    };
  }
}
