import { BisonError, quote } from '../../index/errors.js';
import type { Document } from '../collection/schema.js';
import type { Many } from '../options.js';
import { type BulkOptions, type Operation, sendAll } from './bulk.js';
import { type Cluster, causeOf, type Failure, Passing } from './cluster.js';
import { fieldName, recordId } from './fields.js';
import type { Dsl } from './filter.js';
import { CLUSTER_FORMAT, type Layout, recipeOf } from './layout.js';
import { fullDefinition } from './mapping.js';
import type { Stamp } from './records.js';

/** Ids in one page of a scan. */
const PAGE = 5000;

/** An index as the cluster describes it. */
export interface Description {
  index: string;
  aliases: Record<string, unknown>;
  mappings: { _meta?: { bison?: Layout }; properties?: Record<string, unknown> };
  settings: { index: { number_of_shards: string; uuid: string } };
}

export interface Answer {
  timed_out: boolean;
  _shards: { failed: number; failures?: { reason: Failure }[] };
  hits: {
    total: { value: number };
    hits: { _score: number; _source: { document: Document }; fields: { id: [string]; packed?: [string] } }[];
  };
  aggregations: Record<string, unknown>;
}

export function checkName(name: unknown): string {
  if (typeof name === 'string' && /^[a-z\d][a-z\d._-]{0,199}$/.test(name)) return name;
  throw new BisonError('BAD_OPTION', `name: it cannot be ${quote(name)}. Use small letters, digits, ".", "_" and "-".`);
}

/** The indexes that a name or a pattern stands for. */
export async function describe(cluster: Cluster, pattern: string): Promise<Description[]> {
  const instead = { index_not_found_exception: null };
  const found = await cluster.request<Record<string, Description> | null>({
    method: 'GET',
    path: `/${pattern}`,
    instead,
  });
  if (!found) return [];
  // OpenSearch answers a plain name with an index or an error, never with nothing.
  if (!pattern.includes('*') && Object.keys(found).length === 0) throw cluster.foreign();
  return Object.entries(found).map(([index, description]) => {
    if (!description?.settings?.index) throw cluster.foreign();
    return { ...description, index };
  });
}

/** One of our indexes in a cluster. Requests go by its own name, so that they never meet another model's vectors. */
export class RemoteIndex {
  readonly index: string;
  readonly layout: Layout;
  readonly uuid: string;
  readonly shards: number;
  readonly aliases: string[];
  /** The names of its fields. */
  readonly fields: Set<string>;

  constructor(
    readonly cluster: Cluster,
    { index, aliases, mappings, settings }: Description,
  ) {
    this.index = index;
    this.layout = mappings._meta?.bison as Layout;
    this.uuid = settings.index.uuid;
    this.shards = Number(settings.index.number_of_shards);
    this.aliases = Object.keys(aliases);
    this.fields = new Set(Object.keys(mappings.properties ?? {}));
  }

  /** The index that a name stands for, if there is one. */
  static async find(cluster: Cluster, name: string): Promise<RemoteIndex | undefined> {
    const [found, ...others] = await describe(cluster, name);
    if (!found) return undefined;
    const layout = found.mappings._meta?.bison;
    if (!layout || others.length > 0) {
      throw new BisonError(
        'SETTINGS_CONFLICT',
        `${cluster.place}/${name}: something else in the cluster has this name. Choose another.`,
      );
    }
    if (layout.format > CLUSTER_FORMAT) {
      throw new BisonError(
        'INDEX_TOO_NEW',
        `${cluster.place}/${name}: the index has format ${layout.format}, and this version reads up to ${CLUSTER_FORMAT}. Upgrade bison-search.`,
      );
    }
    return new RemoteIndex(cluster, found);
  }

  /**
   * Makes the index for a layout, unless it exists. A `named` one takes the layout's name at once, and is not made if
   * another has just taken it: an alias can have only one write index.
   */
  static async create(
    cluster: Cluster,
    layout: Layout,
    options: { shards?: number; named?: boolean },
  ): Promise<RemoteIndex | undefined> {
    const { replicas } = cluster.options;
    const shards = options.shards ?? cluster.options.shards ?? (await dataNodes(cluster));
    const index = indexName(layout, shards);
    const copies = replicas === undefined ? { auto_expand_replicas: '0-1' } : { number_of_replicas: replicas };
    await cluster.request({
      method: 'PUT',
      path: `/${index}`,
      body: {
        ...fullDefinition(layout, { number_of_shards: shards, ...copies }),
        aliases: { [writeAlias(index)]: {}, ...(options.named && { [layout.name]: { is_write_index: true } }) },
      },
      instead: { resource_already_exists_exception: {}, ...(options.named && { illegal_state_exception: {} }) },
    });
    const made = await RemoteIndex.find(cluster, index);
    // What is written before the replicas have started has only one copy.
    const querystring = { wait_for_no_initializing_shards: true, wait_for_events: 'languid', timeout: '30s' };
    if (made) await cluster.attempt({ method: 'GET', path: `/_cluster/health/${index}`, querystring }).catch(() => {});
    return made;
  }

  /** Whether its records are made as this layout's would be. */
  isFor(layout: Layout, shards = this.shards): boolean {
    return this.index === indexName(layout, shards);
  }

  /** Never gives a partial answer: a shard that fails is asked again. */
  search(body: object, querystring = {}): Promise<Answer> {
    return this.cluster.persist(async () => {
      const answer = await this.cluster.attempt<Answer>({
        method: 'POST',
        path: `/${this.index}/_search`,
        querystring: { allow_partial_search_results: false, ...querystring },
        body: { stored_fields: '_none_', docvalue_fields: ['id'], track_total_hits: false, ...body },
      });
      const { failed, failures } = answer._shards;
      if (failed > 0 || answer.timed_out) throw new Passing(causeOf(failures?.[0].reason ?? { reason: 'timed out' }));
      return answer;
    });
  }

  async count(query: Dsl = { match_all: {} }): Promise<number> {
    return (await this.search({ query, size: 0, track_total_hits: true })).hits.total.value;
  }

  /** Some fields of these documents as they are now, whether or not a search can see them yet. */
  fetch<T>(ids: string[], fields: (keyof T & string)[]): Promise<(T | undefined)[]> {
    return this.cluster.fetch<T>(this.index, ids.map(recordId), fields);
  }

  stamps(ids: string[]): Promise<(Stamp | undefined)[]> {
    return this.fetch<Stamp>(ids, ['hash', 'exported']);
  }

  /** The ids of all the documents that match. */
  async *ids(query: Dsl = { match_all: {} }): AsyncGenerator<string> {
    await this.refresh();
    for (let after: string[] | undefined; ;) {
      const { hits } = (await this.search({ query, size: PAGE, sort: ['id'], search_after: after })).hits;
      for (const { fields } of hits) yield fields.id[0];
      if (hits.length < PAGE) return;
      after = hits[PAGE - 1].fields.id;
    }
  }

  /** Returns the ids that were refused. What was written is searchable when it resolves. */
  async write(operations: Many<Operation>, options: BulkOptions): Promise<string[]> {
    const refused = await sendAll(this.cluster, writeAlias(this.index), operations, options);
    await this.refresh();
    return refused;
  }

  /** Makes paths known to filters, even those that have held nothing but null. */
  async notePaths(paths: Iterable<string>): Promise<void> {
    const missing = [...paths].map((path) => fieldName('value', path)).filter((name) => !this.fields.has(name));
    if (missing.length > 0)
      await this.putMapping({ properties: Object.fromEntries(missing.map((name) => [name, { type: 'keyword' }])) });
  }

  async putMapping(body: object): Promise<void> {
    await this.cluster.request({ method: 'PUT', path: `/${this.index}/_mapping`, body });
  }

  /** Once a block is in place, every write that was under way has ended. */
  async blockWrites(blocked: boolean): Promise<void> {
    const request = blocked
      ? { path: `/${this.index}/_block/write` }
      : { path: `/${this.index}/_settings`, body: { 'blocks.write': null } };
    await this.cluster.request({ method: 'PUT', ...request, instead: { index_not_found_exception: {} } });
  }

  async refresh(): Promise<void> {
    await this.cluster.request({ method: 'POST', path: `/${this.index}/_refresh` });
  }
}

export const writeAlias = (index: string) => `${index}-writes`;

const indexName = (layout: Layout, shards: number) => `${layout.name}-${recipeOf(layout)}-${shards}`;

async function dataNodes(cluster: Cluster): Promise<number> {
  const health = await cluster.request<{ number_of_data_nodes: number }>({ method: 'GET', path: '/_cluster/health' });
  return health.number_of_data_nodes;
}
