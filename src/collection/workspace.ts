import { statSync } from 'node:fs';
import { join } from 'node:path';
import { BisonError } from '../../index/errors.js';
import { withWriteLock } from '../../index/lock.js';
import { IndexReader } from '../../index/reader.js';
import { STORE_FILE, type Store } from '../../index/store.js';
import { IndexWriter } from '../../index/writer.js';
import type { DownloadOptions } from '../model/hub.js';
import type { Hardware } from '../runtime/devices.js';
import type { EntryOptions } from './entries.js';
import type { Encoding, Settings } from './settings.js';
import { statisticsOf } from './statistics.js';
import { Towers } from './towers.js';

/** The open parts of a collection, which its operations share. */
export class Workspace {
  readonly reader: IndexReader<Settings>;
  readonly towers: Towers;
  /** When each chore that failed may be tried again. */
  readonly postponed = new Map<string, number>();
  private writer?: IndexWriter<Settings>;
  private writing = false;
  private readonly opened: string;

  constructor(
    readonly folder: string,
    readonly options: Hardware & { lockTimeout: number },
  ) {
    this.reader = new IndexReader(folder);
    this.towers = new Towers(folder, options);
    this.opened = this.identity();
  }

  /**
   * Runs `work` as the only writer: the time limit is for other handles, so it does not apply behind this one's own
   * writes.
   */
  async write<T>(
    { signal, timeout = this.options.lockTimeout }: { signal?: AbortSignal; timeout?: number },
    work: (writer: IndexWriter<Settings>) => Promise<T>,
  ): Promise<T> {
    if (this.identity() !== this.opened) {
      throw new BisonError(
        'INDEX_NOT_FOUND',
        `${this.folder}: the index was removed or replaced after it was opened. Open it again.`,
      );
    }
    return withWriteLock(
      this.folder,
      { timeout: this.writing ? Number.POSITIVE_INFINITY : timeout, signal },
      async () => {
        signal?.throwIfAborted();
        this.writer ??= new IndexWriter(this.folder, this.reader);
        this.writing = true;
        return work(this.writer).finally(() => {
          this.writing = false;
        });
      },
    );
  }

  /** How documents are encoded under these settings, against the snapshot in `store`. */
  encoding(settings: Settings, store: Store, download?: DownloadOptions): Pick<EntryOptions<unknown>, 'encoder'> {
    const encoder = async () => ({
      tower: await this.towers.get(settings, download),
      statistics: statisticsOf(settings.encoding as Encoding, store),
    });
    return { encoder: settings.model === 'none' ? undefined : encoder };
  }

  /** A write to a file that has lost its name would succeed, and be lost. */
  private identity(): string {
    const file = statSync(join(this.folder, STORE_FILE), { bigint: true, throwIfNoEntry: false });
    return `${file?.dev} ${file?.ino}`;
  }

  async close(): Promise<void> {
    this.writer?.close();
    await this.reader.close();
    await this.towers.close();
  }
}
