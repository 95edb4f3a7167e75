import type { Scored } from '../../../index/ranking.js';
import { combine } from '../../../index/vectors/arithmetic.js';
import type { IndexView } from '../../../index/view.js';
import type { Tower } from '../../runtime/tower.js';
import { DEPTH } from '../../search/fusion.js';
import type { Learned } from '../settings.js';
import type { Corpus } from './corpus.js';

/** Documents' vectors, and the search of them. */
export type Vectors = Pick<IndexView<unknown>, 'vectorIndex' | 'vectorTable'>;

/** A query tower and the vectors that it searches. What a query finds there is worked out once. */
export class Space {
  private readonly found = new Map<string, { vector: Float32Array; nearest: Scored[] }>();

  constructor(
    private readonly corpus: Corpus,
    readonly tower: Tower,
    readonly vectors: Vectors,
    /** What a collection must take on to search in this space: towers, and the clicked queries in its vectors. */
    readonly novelty: Pick<Learned, 'queryTower' | 'documentTower'> & { passages?: Map<string, string[]> } = {},
  ) {}

  async encode(text: string): Promise<Float32Array> {
    return combine(await this.tower.encode(this.corpus.queryFeatures(this.tower.featurizer, text)));
  }

  async nearest(vector: Float32Array, n: number): Promise<Scored[]> {
    const { live, tieBreak } = this.corpus.view;
    return (await this.vectors.vectorIndex()).top(vector, n, live, tieBreak);
  }

  async search(text: string): Promise<{ vector: Float32Array; nearest: Scored[] }> {
    let found = this.found.get(text);
    if (!found) {
      const vector = await this.encode(text);
      found = { vector, nearest: await this.nearest(vector, DEPTH) };
      this.found.set(text, found);
    }
    return found;
  }
}
