import { LRUCache } from 'lru-cache';
import { BisonError } from '../../index/errors.js';
import { openCheckpoint } from '../model/checkpoint.js';
import type { DownloadOptions } from '../model/hub.js';
import type { Tower } from '../runtime/tower.js';
import type { Settings } from './settings.js';

/** A tower that failed to load has nothing to free. */
const release = (tower: Promise<Tower>) => tower.then((loaded) => loaded.close()).catch(() => {});

/**
 * Loads a collection's model when it is first needed, and keeps the latest two: the one in use, and the one that a
 * refresh brings.
 */
export class Towers {
  /** Where the stored model is to be found instead, if the user has moved it. */
  moved?: { from: string; to: string };
  private readonly loaded = new LRUCache<string, Promise<Tower>>({ max: 2, dispose: release });

  constructor(private readonly folder: string) {}

  /** The tower for these settings. If they have vectors already, it is the very model that made them. */
  async get(settings: Settings, download: DownloadOptions = {}): Promise<Tower> {
    const { precision, gate, encoding } = settings;
    const model = settings.model === this.moved?.from ? this.moved.to : settings.model;
    const keyOf = (fingerprint: string) => `${fingerprint} ${precision} ${gate}`;
    const find = (fingerprint: string) => this.loaded.get(keyOf(fingerprint));
    const known = encoding && find(encoding.fingerprint);
    if (known) return known;

    const revision = model === settings.model ? encoding?.revision : undefined;
    const checkpoint = await openCheckpoint(model, { ...download, revision });
    if (encoding && checkpoint.fingerprint !== encoding.fingerprint) {
      throw new BisonError(
        'MODEL_MISMATCH',
        `${this.folder}: its vectors were made by other weights than those of ${model}. Use the original ${settings.model}, or re-encode with "bison-search refresh --model".`,
      );
    }
    const { Tower } = await import('../runtime/tower.js');
    const existing = find(checkpoint.fingerprint);
    if (existing) return existing;
    const tower = Tower.load(checkpoint, { precision, gate });
    this.loaded.set(keyOf(checkpoint.fingerprint), tower);
    return tower.catch((error) => {
      this.loaded.delete(keyOf(checkpoint.fingerprint));
      throw error;
    });
  }

  async close(): Promise<void> {
    await Promise.all([...this.loaded.values()].map(release));
    this.loaded.clear();
  }
}
