import pRetry from 'p-retry';
import { z } from 'zod';
import { BisonError, quote, reason } from '../../index/errors.js';
import { type ClusterAddress, connect, type OpenSearchClient } from './client.js';

export interface ClusterOptions {
  /** How long to keep trying while the cluster is busy or a node is lost, in milliseconds. Default: 60,000. */
  retryFor?: number;
  /** For a new index. Default: one for each data node. */
  shards?: number;
  /** For a new index. Default: 1, unless there is only one node. */
  replicas?: number;
}

export const clusterOptions = z.strictObject({
  retryFor: z.number().nonnegative().default(60_000),
  shards: z.int().positive().max(1024).optional(),
  replicas: z.int().nonnegative().max(64).optional(),
});

/** What the cluster says of a request, an item or a shard that failed. */
export interface Failure {
  type?: string;
  reason?: string;
  caused_by?: Failure;
  root_cause?: Failure[];
}

/** A failure that is likely to pass, such as a lost node or a full queue. */
export class Passing extends Error {}

export const isPassing = (status: number) => status === 429 || status >= 500;

export function causeOf({ type, reason, caused_by, root_cause }: Failure): string {
  const deeper = root_cause?.[0] ?? caused_by;
  return deeper ? causeOf(deeper) : (reason ?? type ?? 'no reason given').slice(0, 300);
}

export interface Request<T> {
  method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  path: string;
  querystring?: Record<string, string | number | boolean>;
  body?: object;
  /** Lines of JSON. */
  bulkBody?: string;
  /** The answer to give in place of an error of these types. */
  instead?: Record<string, T>;
}

/** The index that a request named has gone, as it does when an export replaces it. */
export class IndexGone extends BisonError {
  constructor(place: string) {
    super('INDEX_NOT_FOUND', `${place}: the index was removed or replaced meanwhile. Try again.`);
  }
}

const UNTRUSTED = /certificate|ssl|tls|EPROTO/i;

/** A connection to OpenSearch. Every request that goes through it is safe to repeat. */
export class Cluster {
  private reached = false;

  private constructor(
    private readonly client: OpenSearchClient,
    readonly place: string,
    readonly options: z.output<typeof clusterOptions>,
    private readonly owned: boolean,
  ) {}

  static async connect(address: ClusterAddress, options: z.output<typeof clusterOptions>): Promise<Cluster> {
    if (typeof address === 'object' && address !== null && 'transport' in address)
      return new Cluster(address, 'cluster', options, false);
    const urls = z.array(z.string()).min(1).safeParse([address].flat()).data;
    if (!urls)
      throw new BisonError('BAD_OPTION', `url: it cannot be ${quote(address)}. Give a node's URL, or a client.`);
    const { client, place } = await connect(urls);
    return new Cluster(client, place, options, true);
  }

  request<T>(request: Request<T>, signal?: AbortSignal): Promise<T> {
    return this.persist(() => this.attempt(request), signal);
  }

  /** Some fields of the records with these ids. */
  async fetch<T>(index: string, ids: string[], fields: string[]): Promise<(T | undefined)[]> {
    if (ids.length === 0) return [];
    return this.persist(async () => {
      const { docs } = await this.attempt<{ docs: { _source?: T; error?: Failure }[] }>({
        method: 'POST',
        path: `/${index}/_mget`,
        querystring: { _source_includes: fields.join() },
        body: { ids },
      });
      const error = docs.find((doc) => doc.error)?.error;
      if (error)
        throw error.type === 'index_not_found_exception'
          ? new IndexGone(`${this.place}/${index}`)
          : new Passing(causeOf(error));
      return docs.map(({ _source }) => _source);
    });
  }

  /** Tries again for as long as the failure is a passing one. */
  async persist<T>(attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      return await pRetry(attempt, {
        retries: Number.POSITIVE_INFINITY,
        minTimeout: 50,
        maxTimeout: 3000,
        randomize: true,
        maxRetryTime: this.options.retryFor,
        shouldRetry: ({ error }) => error instanceof Passing,
        signal,
      });
    } catch (error) {
      if (!(error instanceof Passing)) throw error;
      throw this.failure(error.message, "Check the cluster's health, and try again");
    }
  }

  async attempt<T>({ instead = {}, ...request }: Request<T>): Promise<T> {
    try {
      const { body } = await this.client.transport.request(request);
      this.reached = true;
      if (typeof body === 'object') return body as T;
    } catch (error) {
      const { statusCode: status, body } = error as { statusCode?: number; body?: { error?: Failure } };
      const failure = typeof body?.error === 'object' ? body.error : undefined;
      if (failure) this.reached = true;
      if (failure?.type && failure.type in instead) return instead[failure.type];
      throw this.explain(status, failure, reason(error));
    }
    throw this.foreign();
  }

  foreign(): BisonError {
    return this.failure('what answers there is not OpenSearch', 'Check the URL');
  }

  failure(cause: string, remedy: string): BisonError {
    return new BisonError('CLUSTER_FAILED', `${this.place}: ${cause.replace(/\.$/, '')}. ${remedy}.`);
  }

  async close(): Promise<void> {
    if (this.owned) await this.client.close();
  }

  private explain(status: number | undefined, failure: Failure | undefined, message: string): Error {
    const cause = failure ? causeOf(failure) : status ? `HTTP ${status}` : message;
    if (status === 401 || (status === 403 && failure?.type !== 'cluster_block_exception'))
      return this.failure(
        `access is refused (${cause})`,
        'Check OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD, and their role',
      );
    if (!status && !this.reached && UNTRUSTED.test(cause))
      return this.failure(
        `TLS failed (${cause})`,
        "Check the URL's scheme, or name the authority's file in OPENSEARCH_CA",
      );
    // A cluster that has never answered is more likely misnamed than restarting.
    if (!status && !this.reached) return this.failure(`it cannot be reached (${cause})`, 'Check the URL');
    if (!status || isPassing(status)) return new Passing(cause);
    if (failure?.type === 'index_not_found_exception') return new IndexGone(this.place);
    const remedy = /knn|delimited_term_freq/.test(cause)
      ? 'It must be a recent OpenSearch (3.5 is tested), with the k-NN plugin'
      : status === 413
        ? 'Split the largest documents, or raise http.max_content_length'
        : "Check the URL, and the cluster's limits";
    return this.failure(`the request was refused (${cause})`, remedy);
  }
}
