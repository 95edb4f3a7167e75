import { LRUCache } from 'lru-cache';
import { BisonError } from '../../index/errors.js';
import { type Checkpoint, openCheckpoint } from '../model/checkpoint.js';
import type { DownloadOptions } from '../model/hub.js';
import type { Interpreter } from '../queries/interpreter.js';
import type { Hardware } from '../runtime/devices.js';
import type { Tower } from '../runtime/tower.js';
import type { Hit } from '../search/options.js';
import { TASKS, type Task } from '../text/tasks.js';
import type { Rescorer } from './rescorer.js';
import type { Settings } from './settings.js';
import { openTrained, refuseHead } from './trained.js';

/** A tower that failed to load has nothing to free. */
const release = (tower: Promise<{ close(): Promise<void> }>) => tower.then((loaded) => loaded.close()).catch(() => {});

/** Loads a collection's towers when they are first needed. It keeps the pair in use, and the pair that replaces it. */
export class Towers {
  /** Where the stored model is to be found instead, if the user has moved it. */
  moved?: { from: string; to: string };
  private readonly loaded = new LRUCache<string, Promise<Tower>>({ max: 4, dispose: release });
  private readonly heads = new LRUCache<string, Promise<Interpreter>>({ max: 2 * TASKS.length, dispose: release });
  /** One may be in use outside any lock, so they stay until the end. */
  private readonly rescorers = new Map<string, Promise<Rescorer>>();

  constructor(
    private readonly folder: string,
    private readonly hardware: Hardware = {},
    private readonly open = (fingerprint: string) => openTrained(folder, fingerprint),
  ) {}

  /** The documents' tower for these settings. If they have vectors already, it is the very model that made them. */
  get(settings: Settings, download: DownloadOptions = {}): Promise<Tower> {
    const trained = settings.learned?.documentTower;
    return trained ? this.trained(settings, trained) : this.base(settings, download);
  }

  async forQueries(settings: Settings): Promise<Tower> {
    const trained = settings.learned?.queryTower;
    if (trained) return this.trained(settings, trained);
    const tower = await this.get(settings);
    const { query } = tower.checkpoint;
    return query ? this.load(settings, query) : tower;
  }

  /** The model that the user chose, whatever has been learned since. */
  async base(settings: Settings, download: DownloadOptions = {}): Promise<Tower> {
    const { encoding } = settings;
    const known = encoding && this.find(settings, encoding.fingerprint);
    if (known) return known;
    const model = settings.model === this.moved?.from ? this.moved.to : settings.model;
    const revision = model === settings.model ? encoding?.revision : undefined;
    const checkpoint = await openCheckpoint(model, { ...download, revision });
    refuseHead(checkpoint);
    if (encoding && checkpoint.fingerprint !== encoding.fingerprint) {
      throw new BisonError(
        'MODEL_MISMATCH',
        `${this.folder}: its vectors were made by other weights than those of ${model}. Use the original ${settings.model}, or re-encode its documents, as "bison-search refresh --model" does.`,
      );
    }
    return this.load(settings, checkpoint);
  }

  /** The collection's head for a task, if it has one. */
  async head({ learned }: Settings, task: Task): Promise<Interpreter | undefined> {
    const fingerprint = learned?.heads?.[task];
    if (!fingerprint) return undefined;
    const load = async () => {
      const { loadInterpreter } = await import('../queries/interpreter.js');
      const checkpoint = await this.open(fingerprint);
      return loadInterpreter(checkpoint, checkpoint.folder);
    };
    return remembered(this.heads, fingerprint, load);
  }

  /** Scores hits with a model that is not the collection's own. */
  async rescore(model: string, query: string, hits: Hit[], settings: Settings): Promise<number[]> {
    const load = async () => {
      const { Rescorer } = await import('./rescorer.js');
      return Rescorer.load(model, {
        precision: settings.precision,
        gate: settings.gate,
        threads: this.hardware.threads,
      });
    };
    const documents = hits.map(({ document }) => document);
    return (await remembered(this.rescorers, model, load)).score(query, documents, settings);
  }

  async close(): Promise<void> {
    const caches = [this.loaded, this.heads, this.rescorers];
    await Promise.all(caches.flatMap((cache) => [...cache.values()].map(release)));
    for (const cache of caches) cache.clear();
  }

  private async trained(settings: Settings, fingerprint: string): Promise<Tower> {
    const known = this.find(settings, fingerprint);
    if (known) return known;
    const checkpoint = await this.open(fingerprint);
    return this.load(settings, checkpoint, checkpoint.folder);
  }

  private find(settings: Settings, fingerprint: string): Promise<Tower> | undefined {
    return this.loaded.get(keyOf(settings, fingerprint));
  }

  private async load(settings: Settings, checkpoint: Checkpoint, cache?: string): Promise<Tower> {
    const { Tower } = await import('../runtime/tower.js');
    const { precision, gate } = settings;
    const { threads, device } = this.hardware;
    return remembered(this.loaded, keyOf(settings, checkpoint.fingerprint), () =>
      Tower.load(checkpoint, { precision, gate, cache, threads, device }),
    );
  }
}

/** Loads a thing once, however many ask for it meanwhile. A failure is not remembered. */
function remembered<T>(
  cache: Map<string, Promise<T>> | LRUCache<string, Promise<T>>,
  key: string,
  load: () => Promise<T>,
): Promise<T> {
  const loading = cache.get(key) ?? load();
  cache.set(key, loading);
  return loading.catch((error) => {
    cache.delete(key);
    throw error;
  });
}

function keyOf({ precision, gate }: Settings, fingerprint: string): string {
  return `${fingerprint} ${precision} ${gate}`;
}
