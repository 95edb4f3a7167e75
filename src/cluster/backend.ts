import type { Scored } from '../../index/ranking.js';
import { asBytes } from '../../index/vectors/arithmetic.js';
import { strideOf } from '../../index/vectors/blocks.js';
import { VectorTable } from '../../index/vectors/table.js';
import type { Backend } from '../search/backend.js';
import { recordId } from './fields.js';
import type { Dsl } from './filter.js';
import type { RemoteIndex } from './remote.js';
import { rescoreBy } from './rescoring.js';

export interface Scope {
  /** Scores a document by the query's words. */
  words: Dsl;
  /** What an eligible document passes. */
  filter: Dsl[];
  keywordCeiling: number;
  /** Whether to fetch the vectors of the documents that are found, because they will be asked for. */
  withVectors: boolean;
  /** Sends each request for one query to the same replicas, so that its pages agree. */
  preference: string;
}

export const withIds = (ids: string[]): Dsl => ({ ids: { values: ids.map(recordId) } });

/**
 * A cluster as a back end, for one query. Candidates come with their packed vectors, so cosines and feedback are worked
 * out here, exactly as in an embedded index, and cost no round trips.
 */
export class ClusterBackend implements Backend<string> {
  readonly keywordCeiling: number;
  private readonly keywordScores = new Map<string, number>();
  /** Each document's number in the table. */
  private readonly numbers = new Map<string, number>();
  private readonly table: VectorTable;

  constructor(
    private readonly remote: RemoteIndex,
    private readonly scope: Scope,
  ) {
    this.keywordCeiling = scope.keywordCeiling;
    this.table = new VectorTable(remote.layout.dimension);
  }

  readonly tieBreak = (a: string, b: string) => (a < b ? -1 : 1);

  keywordTop(n: number): Promise<Scored<string>[]> {
    return this.byWords(this.scope.filter, n, { sort: ['_score', 'id'], track_scores: true });
  }

  /** The keyword ranking, with its head scored again by the server. */
  rescoredTop(vector: Float32Array, n: number): Promise<Scored<string>[]> {
    return this.byWords(this.scope.filter, n, { rescore: rescoreBy([...asBytes(vector)], 'opensearch') });
  }

  async vectorTop(vector: Float32Array, n: number): Promise<Scored<string>[]> {
    const { filter } = this.scope;
    // A filter that only excludes would otherwise be applied to the passages, which have none of the fields.
    const eligible = filter.length > 0 ? { bool: { filter: [{ exists: { field: 'id' } }, ...filter] } } : undefined;
    const knn = { 'passages.vector': { vector: [...asBytes(vector)], k: n, filter: eligible } };
    const found = await this.search({
      query: { nested: { path: 'passages', score_mode: 'max', query: { knn } } },
      size: n,
    });
    return found
      .map(({ doc }) => ({ doc, score: this.cosine(doc, vector) }))
      .sort((a, b) => b.score - a.score || this.tieBreak(a.doc, b.doc));
  }

  async score(docs: string[], vector?: Float32Array): Promise<number[]> {
    if (vector) return docs.map((doc) => this.cosine(doc, vector));
    const unknown = docs.filter((doc) => !this.keywordScores.has(doc));
    if (unknown.length > 0) await this.byWords([withIds(unknown)], unknown.length, { docvalue_fields: ['id'] });
    return docs.map((doc) => this.keywordScores.get(doc) ?? 0);
  }

  async vectors(docs: string[], query: Float32Array): Promise<Float32Array[]> {
    return docs.map((doc) => this.table.gist(query, this.numbers.get(doc) as number));
  }

  /** Which of a document's passages is nearest, if it was found with its vectors. */
  bestPassage(doc: string, vector: Float32Array): number | undefined {
    const number = this.numbers.get(doc);
    return number === undefined ? undefined : this.table.bestPassage(vector, number);
  }

  private cosine(doc: string, vector: Float32Array): number {
    return this.table.score(vector, this.numbers.get(doc) as number);
  }

  private async byWords(filter: Dsl[], size: number, more: object): Promise<Scored<string>[]> {
    const query = { bool: { must: this.scope.words, filter } };
    // Otherwise each shard has its own document frequencies, and its scores do not compare with another's.
    const found = await this.search({ query, size, ...more }, { search_type: 'dfs_query_then_fetch' });
    for (const { doc, score } of found) this.keywordScores.set(doc, score);
    return found;
  }

  private async search(body: object, querystring = {}): Promise<Scored<string>[]> {
    const { preference, withVectors } = this.scope;
    const fields = withVectors ? ['id', 'packed'] : ['id'];
    const { hits } = await this.remote.search({ docvalue_fields: fields, ...body }, { preference, ...querystring });
    return hits.hits.map(
      ({
        _score: score,
        fields: {
          id: [doc],
          packed,
        },
      }) => {
        if (packed && !this.numbers.has(doc)) {
          const vectors = Buffer.from(packed[0], 'base64');
          this.numbers.set(doc, this.table.docs);
          this.table.append({ counts: Int32Array.of(vectors.length / strideOf(this.table.dimension)), vectors });
        }
        return { doc, score };
      },
    );
  }
}
