import pLimit from 'p-limit';
import { withWriteLock } from '../../index/lock.js';
import { IndexReader } from '../../index/reader.js';
import { IndexWriter } from '../../index/writer.js';
import type { DownloadOptions } from '../model/hub.js';
import type { Settings } from './settings.js';
import { Towers } from './towers.js';

/** How far a long call has got. Downloads count bytes, and the other stages count documents. */
export interface Progress {
  stage: 'reading' | 'downloading' | 'encoding' | 'indexing';
  done: number;
  /** Unknown while the input is being read. */
  total?: number;
}

export interface TaskOptions {
  /** Stops the call. What it had committed stays, and the same call again carries on from there. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export function downloadOptions({ signal, onProgress }: TaskOptions): DownloadOptions {
  return { signal, onDownload: (done, total) => onProgress?.({ stage: 'downloading', done, total }) };
}

/** The open parts of a collection, which its operations share. */
export class Workspace {
  readonly reader: IndexReader<Settings>;
  readonly towers: Towers;
  private writer?: IndexWriter<Settings>;
  private readonly turn = pLimit(1);

  constructor(
    readonly folder: string,
    readonly options: { threads?: number; lockTimeout: number },
  ) {
    this.reader = new IndexReader(folder);
    this.towers = new Towers(folder);
  }

  /** Runs `work` as the only writer: after this handle's earlier writes, and under the lock that other handles respect. */
  write<T>(signal: AbortSignal | undefined, work: (writer: IndexWriter<Settings>) => Promise<T>): Promise<T> {
    return this.turn(() =>
      withWriteLock(this.folder, { timeout: this.options.lockTimeout, signal }, () => {
        signal?.throwIfAborted();
        this.writer ??= new IndexWriter(this.folder, this.reader);
        return work(this.writer);
      }),
    );
  }

  async close(): Promise<void> {
    this.writer?.close();
    await this.reader.close();
    await this.towers.close();
  }
}
