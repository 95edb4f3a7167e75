import { z } from 'zod';
import { pagesOf } from '../../index/arrays.js';
import { BisonError } from '../../index/errors.js';
import { Calls } from '../calls.js';
import type { AddResult } from '../collection/add.js';
import { checkedId, checkedIds, type Id } from '../collection/ids.js';
import type { Document } from '../collection/schema.js';
import { fieldWeights, type IndexOptions, indexOptions, requested } from '../collection/settings.js';
import type { Input } from '../collection/stage.js';
import { checkQuery, parseOptions } from '../options.js';
import { checkDevice, type Hardware, hardware } from '../runtime/devices.js';
import { parseSearchOptions, type SearchResult, scoresOf } from '../search/options.js';
import { type Found, type HitScorer, OWN_TOWERS, searchReranked } from '../search/rerank.js';
import { add, type ClusterAddOptions, clusterAddOptions } from './add.js';
import type { ClusterAddress } from './client.js';
import { Cluster, type ClusterOptions, clusterOptions, IndexGone } from './cluster.js';
import { pathOf } from './fields.js';
import { Link } from './link.js';
import { checkName } from './remote.js';
import {
  type Attached,
  type ClusterRequest,
  ClusterSearcher,
  type ClusterSearchOptions,
  clusterSearchOptions,
  nothingFound,
} from './searcher.js';

export interface ClusterOpenOptions extends IndexOptions, ClusterOptions, Hardware {
  /** The field that holds a document's id. Default: `id` or `_id`. */
  id?: string;
  /** Let the first `add` make the index if it is absent. Default: true. */
  create?: boolean;
  /** A copy of the `towers` folder of the trained collection that was exported. */
  towers?: string;
}

export interface ClusterInfo {
  documents: number;
  /** The index that the name stands for. The rest are absent until there is one. */
  index?: string;
  shards?: number;
  model?: string;
  fingerprint?: string;
  id?: string;
  /** The searched fields, with their weights. */
  fields: { name: string; weight: number }[];
}

const openOptions = indexOptions.extend(clusterOptions.shape).extend({
  id: z.string().min(1).optional(),
  create: z.boolean().default(true),
  towers: z.string().min(1).optional(),
  ...hardware,
});

/** A collection that lives in OpenSearch. This machine runs the towers, and keeps nothing. */
export class ClusterCollection<D extends object = Document> {
  private readonly calls: Calls;

  private constructor(private readonly link: Link) {
    this.calls = new Calls(`${link.place}: the collection`);
  }

  /** Opens the collection that an export or an earlier `add` has made under a name. */
  static async open<D extends object = Document>(
    url: ClusterAddress,
    name: string,
    options: ClusterOpenOptions = {},
  ): Promise<ClusterCollection<D>> {
    const { create, threads, device, towers, retryFor, shards, replicas, ...given } = parseOptions(
      'open',
      openOptions,
      options,
    );
    checkName(name);
    await checkDevice(device);
    const cluster = await Cluster.connect(url, { retryFor, shards, replicas });
    const collection = new ClusterCollection<D>(new Link(cluster, name, requested(given), { threads, device, towers }));
    try {
      if ((await collection.link.attach()) || create) return collection;
      throw new BisonError(
        'INDEX_NOT_FOUND',
        `${collection.link.place}: there is no such index. Check the name, or export one.`,
      );
    } catch (error) {
      await collection.close();
      throw error;
    }
  }

  /** Adds or replaces documents. The whole input is checked first. When this resolves they are searchable. */
  add(documents: Input<D>, options: ClusterAddOptions = {}): Promise<AddResult> {
    return this.calls.track(async () => {
      const { signal } = parseOptions('add', clusterAddOptions, options);
      return this.calls.inOrder(() => add(this.link, documents, options), signal);
    });
  }

  /** Removes documents, and says how many of them there were. */
  delete(ids: Id | Iterable<Id>): Promise<{ deleted: number }> {
    return this.calls.track(async () => {
      const unique = new Set(checkedIds('delete', ids));
      return this.calls.inOrder(async () => {
        const remote = (await this.link.attach({ fresh: true }))?.remote;
        let deleted = 0;
        // They are counted first, since a delete that is sent twice finds nothing the second time.
        for (const page of pagesOf(unique)) deleted += (await remote?.stamps(page))?.filter(Boolean).length ?? 0;
        if (deleted > 0)
          await remote?.write(
            [...unique].map((id) => ({ id })),
            {},
          );
        return { deleted };
      });
    });
  }

  get(id: Id): Promise<D | undefined> {
    return this.calls.track(async () => {
      const ids = [checkedId('get', id)];
      return this.read(
        async (attached) => (await attached?.remote.fetch<{ document: D }>(ids, ['document']))?.[0]?.document,
      );
    });
  }

  search(query: string, options: ClusterSearchOptions = {}): Promise<SearchResult<D>> {
    return this.calls.track(async () => {
      checkQuery('search', query);
      const request = parseSearchOptions<ClusterRequest>('search', options, clusterSearchOptions);
      if (request.rerank?.model === OWN_TOWERS)
        throw new BisonError(
          'BAD_OPTION',
          'rerank: a cluster scores by its own vectors on the server. Use the rescore mode.',
        );
      const search = (wanted: ClusterRequest) =>
        this.read<Found>(async (attached) =>
          attached ? new ClusterSearcher(attached, this.link.towers, wanted).search(query) : nothingFound(wanted),
        );
      return searchReranked(query, request, search, this.scorer);
    }) as Promise<SearchResult<D>>;
  }

  /** Searches for many `[id, text]` queries, and yields each id with its hits' scores in rank order: a `Run`'s entries. */
  async *run(
    queries: Iterable<[string, string]>,
    options: ClusterSearchOptions = {},
  ): AsyncGenerator<[string, Map<string, number>]> {
    for (const [id, text] of queries) yield [id, scoresOf((await this.search(text, options)).hits)];
  }

  info(): Promise<ClusterInfo> {
    return this.calls.track(() =>
      this.read(async (attached) => {
        if (!attached) return { documents: 0, id: this.link.wanted.id, fields: [] };
        const { index, shards, layout } = attached.remote;
        const { settings, fingerprint } = layout;
        const later = [...attached.remote.fields].flatMap((name) => pathOf('text', name) ?? []);
        const searched = [...new Set([...settings.searched, ...later])];
        const weights = fieldWeights({ ...settings, searched });
        const fields = searched
          .map((name, field) => ({ name, weight: weights[field] }))
          .filter(({ name }) => later.includes(name));
        return {
          documents: await attached.remote.count(),
          index,
          shards,
          model: settings.model,
          fingerprint,
          id: settings.id,
          fields,
        };
      }),
    );
  }

  /** Waits for the calls under way, then frees the towers and the connections. */
  close(): Promise<void> {
    return this.calls.close(() => Promise.all([this.link.towers.close(), this.link.cluster.close()]));
  }

  private readonly scorer: HitScorer = async (query, hits, model) => {
    const settings = (await this.link.attach())?.remote.layout.settings ?? this.link.wanted;
    return this.link.towers.rescore(model, query, hits, settings);
  };

  /** What is known of the index may be seconds old: it may have been replaced since, or have gained a field. */
  private async read<T>(use: (attached: Attached | undefined) => Promise<T>): Promise<T> {
    try {
      return await use(await this.link.attach());
    } catch (error) {
      if (!(error instanceof IndexGone || (error instanceof BisonError && error.code === 'BAD_FILTER'))) throw error;
      return use(await this.link.attach({ fresh: true }));
    }
  }
}
