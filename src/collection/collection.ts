import { join } from 'node:path';
import { backUp, backUpBeside } from '../../index/backup.js';
import { storedById } from '../../index/documents.js';
import { storageError } from '../../index/errors.js';
import { unlessAborted } from '../../index/pace.js';
import type { IndexView } from '../../index/view.js';
import { Calls, overlapped } from '../calls.js';
import { checkQuery, parseOptions } from '../options.js';
import type { FinetuneOptions } from '../queries/finetune.js';
import type { FinetuneResult } from '../queries/finetuning.js';
import type { Understanding } from '../queries/interpreter.js';
import { DEPTH } from '../search/fusion.js';
import {
  type Hit,
  parseSearchOptions,
  type SearchOptions,
  type SearchRequest,
  type SearchResult,
  scoresOf,
  searchOptions,
} from '../search/options.js';
import { type RerankOptions, rerankOptions, searchReranked } from '../search/rerank.js';
import { type TaskOptions, taskOptions } from '../task.js';
import type { Task } from '../text/tasks.js';
import { type AddOptions, type AddResult, add, addOptions } from './add.js';
import { type CheckResult, check, checkView } from './check.js';
import { checkedId, checkedIds, type Id } from './ids.js';
import { describe, type Info } from './info.js';
import type { TrainResult } from './ladder/report.js';
import { type OpenOptions, openWorkspace } from './open.js';
import type { PretrainResult, PretrainTowerOptions } from './pretrain.js';
import { rerank, scorerIn } from './rerank.js';
import type { Document } from './schema.js';
import { Searcher } from './searcher.js';
import { type IndexOptions, indexOptions, requested, type Settings, trainedTowers } from './settings.js';
import type { Input } from './stage.js';
import { tidy } from './tidy.js';
import type { TrainOptions } from './train.js';
import { TOWERS_FOLDER } from './trained.js';
import type { Workspace } from './workspace.js';

/** Once so many searches have each found so many others waiting, a worker is worth its start. */
const CROWD = { searches: 100, waiting: 4 };
/** How many of a run's searches are under way at a time. */
const OVERLAP = 32;

const refreshOptions = indexOptions.extend(taskOptions.shape);

/**
 * A searchable set of documents in a folder. `D` is the documents' type. The code of the slow calls is loaded when they
 * are made, so that a process which only searches starts sooner.
 */
export class Collection<D extends object = Document> {
  private readonly calls: Calls;
  private searches = 0;
  private queued = 0;

  private constructor(private readonly workspace: Workspace) {
    this.calls = new Calls(`${workspace.folder}: the collection`);
  }

  /** Opens the collection in a folder, and creates it if it is absent. */
  static async open<D extends object = Document>(folder: string, options: OpenOptions = {}): Promise<Collection<D>> {
    try {
      return new Collection(await openWorkspace(folder, options));
    } catch (error) {
      throw storageError(folder, error);
    }
  }

  /**
   * Adds documents, and replaces those whose ids it has. The whole input is checked first, so bad input changes
   * nothing. When this resolves they are on disk and searchable.
   */
  add(documents: Input<D>, options: AddOptions = {}): Promise<AddResult> {
    return this.track(async () => {
      const { signal } = parseOptions('add', addOptions, options);
      return this.calls.inOrder(() => add(this.workspace, documents, options), signal);
    });
  }

  /** Removes documents, and says how many of them there were. */
  delete(ids: Id | Iterable<Id>): Promise<{ deleted: number }> {
    return this.track(async () => {
      const checked = checkedIds('delete', ids);
      return this.calls.inOrder(() =>
        this.workspace.write({}, async (writer) => {
          const deleted = await writer.commit((transaction) => transaction.deleteAll(checked));
          await tidy(this.workspace, writer);
          return { deleted };
        }),
      );
    });
  }

  get(id: Id): Promise<D | undefined> {
    return this.read(({ store }) => {
      const row = storedById(store, checkedId('get', id));
      return row && JSON.parse(row.body);
    });
  }

  search(query: string, options: SearchOptions = {}): Promise<SearchResult<D>> {
    return this.track(async () => {
      const search = (request: SearchRequest) => this.find(request, (searcher) => searcher.search(query), query);
      return searchReranked(query, parseSearchOptions('search', options), search, scorerIn(this.workspace));
    }) as Promise<SearchResult<D>>;
  }

  /** Puts documents that another engine has found in order, best first. */
  rerank(query: string, ids: Id | Iterable<Id>, options: RerankOptions = {}): Promise<Hit<D>[]> {
    return this.track(async () => {
      const chosen = parseOptions('rerank', rerankOptions(DEPTH), options);
      return rerank(this.workspace, checkQuery('rerank', query), checkedIds('rerank', ids), chosen);
    }) as Promise<Hit<D>[]>;
  }

  /** The documents that are most like one of the collection's own, which is itself left out. */
  similar(id: Id, options: Omit<SearchOptions, 'rerank'> = {}): Promise<SearchResult<D>> {
    return this.track(async () => {
      const request = parseSearchOptions('similar', options, searchOptions.omit({ rerank: true }));
      return this.find(request, (searcher) => searcher.similar(checkedId('similar', id)));
    }) as Promise<SearchResult<D>>;
  }

  /**
   * Searches for many `[id, text]` queries, and yields each id with its hits' scores in rank order: a `Run`'s entries.
   */
  async *run(
    queries: Iterable<[string, string]>,
    options: SearchOptions = {},
  ): AsyncGenerator<[string, Map<string, number>]> {
    const request = parseSearchOptions('run', options);
    const scores = async (text: string) =>
      request.rerank
        ? scoresOf((await this.search(text, options)).hits)
        : this.track(() => this.find(request, (searcher) => searcher.scores(text), text));
    yield* overlapped(queries, async ([id, text]) => [id, await scores(text)], request.rerank ? 1 : OVERLAP);
  }

  /** A query's entities, intent and correction, as far as the collection has heads for them. */
  understand(query: string): Promise<Understanding> {
    return this.read(async (view) =>
      (await import('./understand.js')).understand(view, this.workspace.towers, checkQuery('understand', query)),
    );
  }

  info(): Promise<Info> {
    return this.read(describe);
  }

  /**
   * Indexes the stored documents again, with fresh statistics and any changed settings, and switches over in one
   * commit. Searches and writes go on meanwhile.
   */
  refresh(options: IndexOptions & TaskOptions = {}): Promise<void> {
    return this.track(async () => {
      const { signal: _signal, onProgress: _onProgress, ...changes } = parseOptions('refresh', refreshOptions, options);
      await unlessAborted(this.calls.lastWrite, options.signal);
      return (await import('./refresh.js')).refresh(this.workspace, requested(changes), options);
    });
  }

  /**
   * Learns from clicks or judgments, and adopts only what wins on held-out queries without harming documents that have
   * no clicks. Searches and writes go on meanwhile, and the switch is one commit.
   */
  train(options: TrainOptions = {}): Promise<TrainResult> {
    return this.afterWrites(async () => (await import('./train.js')).train(this.workspace, options));
  }

  /**
   * Pre-trains the query tower on a log of queries, with no labels and nothing to re-index, or distils it to fewer
   * layers. It is adopted only if it is no worse.
   */
  pretrain(options: PretrainTowerOptions): Promise<PretrainResult> {
    return this.afterWrites(async () => (await import('./pretrain.js')).pretrain(this.workspace, options));
  }

  /** Trains a head for `understand`, in place of any that the collection has for that task. */
  finetune<T extends Task>(options: FinetuneOptions<T>): Promise<FinetuneResult<T>> {
    return this.afterWrites(async () => (await import('./finetune.js')).finetune(this.workspace, options));
  }

  /** Undoes the latest training, and says which one is then in force. 0 is none. */
  rollback(options: TaskOptions = {}): Promise<{ generation: number }> {
    return this.track(async () => {
      parseOptions('rollback', taskOptions, options);
      return (await import('./rollback.js')).rollback(this.workspace, options);
    });
  }

  /** Verifies the whole index. It rebuilds a lost or damaged graph file, and rejects if the store is damaged. */
  check(options: { signal?: AbortSignal } = {}): Promise<CheckResult> {
    return this.track(() => check(this.workspace, options.signal));
  }

  /**
   * Verifies one commit of the collection and copies it into a new or empty folder. Searches and writes go on
   * meanwhile.
   */
  backup(folder: string, options: { signal?: AbortSignal } = {}): Promise<void> {
    const { signal } = options;
    const verify = async (view: IndexView<Settings>) => {
      await checkView(view, signal);
      return trainedTowers(view.manifest.settings).map((tower) => join(TOWERS_FOLDER, tower));
    };
    return this.track(async () => {
      await backUp(this.workspace.folder, folder, verify, signal);
      await backUpBeside(this.workspace.folder, folder, (await import('../formats/clicks.js')).CLICK_LOG);
    });
  }

  /** Waits for the calls under way, then frees the collection's files and memory. */
  close(): Promise<void> {
    return this.calls.close(() => this.workspace.close());
  }

  /** Searches take turns. While several wait, their queries are encoded on other cores. */
  private async find<T>(request: SearchRequest, use: (searcher: Searcher) => Promise<T>, text?: string): Promise<T> {
    const { reader, towers } = this.workspace;
    const queued = this.searches++ >= CROWD.waiting && request.mode !== 'keyword';
    const crowded = queued && this.queued++ >= CROWD.searches && text !== undefined;
    try {
      const started = crowded ? await reader.read((view) => new Searcher(view, towers, request).encodeAhead(text)) : {};
      const ahead = await started.ahead;
      return await reader.read((view) => use(new Searcher(view, towers, request, ahead)));
    } finally {
      this.searches--;
    }
  }

  private readonly read: Workspace['reader']['read'] = (use) => this.track(() => this.workspace.reader.read(use));

  private afterWrites<T>(call: () => Promise<T>): Promise<T> {
    return this.track(() => this.calls.lastWrite.then(call));
  }

  private track<T>(call: () => Promise<T>): Promise<T> {
    return this.calls.track(call).catch((error) => {
      throw storageError(this.workspace.folder, error);
    });
  }
}
