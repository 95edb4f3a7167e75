import { BisonError } from '../../index/errors.js';
import { Calls } from '../calls.js';
import type { Rescorer } from '../collection/rescorer.js';
import { DEFAULT_SETTINGS, type IndexOptions, indexOptions, requested } from '../collection/settings.js';
import { checkQuery, parseOptions } from '../options.js';
import { CROSS_ENCODER } from '../search/rerank.js';
import { downloadOptions, type TaskOptions, taskOptions } from '../task.js';
import { asDocuments, type EncoderOptions, encoderOptions } from './encoder.js';

export type RerankerOptions = Pick<EncoderOptions, 'precision' | 'threads'> & TaskOptions;

const rerankerOptions = encoderOptions.pick({ precision: true, threads: true }).extend(taskOptions.shape);

export interface Reranked<T> {
  /** Its place among the candidates. */
  index: number;
  /** A cross-encoder's logit, or the towers' cosine. */
  score: number;
  document: T;
}

/** Puts any engine's candidates in order, with no collection. */
export class Reranker {
  private readonly calls = new Calls('rerank: the reranker');

  private constructor(private readonly rescorer: Rescorer) {}

  /** Loads a cross-encoder, or an embedding model such as a collection's exported towers. */
  static async open(model = CROSS_ENCODER, options: RerankerOptions = {}): Promise<Reranker> {
    const { precision = DEFAULT_SETTINGS.precision, threads } = parseOptions('Reranker.open', rerankerOptions, options);
    const { Rescorer } = await import('../collection/rescorer.js');
    const { gate } = DEFAULT_SETTINGS;
    return new Reranker(await Rescorer.load(model, { precision, gate, threads, ...downloadOptions(options) }));
  }

  /** The candidates, best first. A string is a document with only `text`. Ties keep their order. */
  async rerank<T extends string | object>(
    query: string,
    candidates: T[],
    options: Pick<IndexOptions, 'fields'> = {},
  ): Promise<Reranked<T>[]> {
    const { fields } = requested(parseOptions('rerank', indexOptions.pick({ fields: true }), options));
    const [documents, chosen] = [asDocuments('rerank', candidates), fields && { fields }];
    if (documents.length > 0 && !this.rescorer.canRead(documents, chosen))
      throw new BisonError(
        'BAD_DOCUMENT',
        'rerank: no candidate has any text. Name nested fields by path, as in { fields: ["_source.text"] }.',
      );
    const scores = await this.calls.track(() => this.rescorer.score(checkQuery('rerank', query), documents, chosen));
    return candidates
      .map((document, index) => ({ index, score: scores[index], document }))
      .sort((a, b) => b.score - a.score);
  }

  close(): Promise<void> {
    return this.calls.close(() => this.rescorer.close());
  }
}
