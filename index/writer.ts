import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Manifest } from './manifest.js';
import { pause } from './pace.js';
import { dueForMerge, mergeSegments } from './postings/segments.js';
import type { IndexReader } from './reader.js';
import { migrate, Store, writeManifest } from './store.js';
import { Transaction } from './transaction.js';
import { hasGraph, SCANNED_TAIL, type VectorIndex } from './vectors/vector-index.js';

/** The graph file is rewritten whole, so that waits until this share of the vectors is missing from it. */
const CHECKPOINT_SHARE = 0.05;
/** Dead documents and vectors are reclaimed once they are this share of the live ones. */
const DEAD_SHARE = 0.5;
const FEW_DEAD = 32;

/** Commits changes and keeps the index in shape. The caller holds the write lock. */
export class IndexWriter<Settings> {
  readonly store: Store;

  constructor(
    private readonly folder: string,
    /** It owns this process's one copy of the graph. */
    private readonly reader: IndexReader<Settings>,
  ) {
    this.store = new Store(folder);
  }

  get manifest(): Manifest<Settings> {
    return this.store.manifest();
  }

  /** Applies all of `change` or none of it. When this resolves, it is on disk. */
  async commit<T>(change: (transaction: Transaction<Settings>) => T | Promise<T>): Promise<T> {
    const { store } = this;
    store.sql('BEGIN IMMEDIATE').run();
    try {
      migrate(store);
      const transaction = new Transaction(store, this.manifest);
      const result = await change(transaction);
      transaction.manifest.commit++;
      writeManifest(store, transaction.manifest);
      store.sql('COMMIT').run();
      return result;
    } finally {
      if (store.db.inTransaction) store.sql('ROLLBACK').run();
    }
  }

  async mergeSegments(signal?: AbortSignal): Promise<void> {
    const lists = [
      ({ segments }: Manifest<Settings>) => segments,
      ({ clicks }: Manifest<Settings>) => clicks?.segments ?? [],
    ];
    for (const list of lists) {
      for (let count = dueForMerge(list(this.manifest)); count > 0; count = dueForMerge(list(this.manifest))) {
        await this.commit(({ manifest }) => mergeSegments(this.store, list(manifest), count, signal));
      }
    }
  }

  /** Whether enough has been deleted or replaced to pay for a rebuild. */
  get wasteful(): boolean {
    const { documents, nextDoc, passages, nextLabel } = this.manifest;
    const excess = (all: number, live: number) => all - live > DEAD_SHARE * live + FEW_DEAD;
    return excess(nextDoc, documents) || excess(nextLabel, passages);
  }

  /** How many vectors the graph file may lack before a small write rewrites it. */
  get toleratedLag(): number {
    return Math.max(SCANNED_TAIL, CHECKPOINT_SHARE * this.manifest.nextLabel);
  }

  /**
   * Between the commits of a long write: builds the graph while the workers encode, and saves it each time it has
   * doubled, so that an interrupted write does not lose it all.
   */
  async growGraph(signal?: AbortSignal): Promise<void> {
    const { nextLabel, graph } = this.manifest;
    const saved = graph?.labels ?? 0;
    if (hasGraph(nextLabel - saved)) await this.extendGraph(signal);
    await this.checkpointGraph(saved + 8 * SCANNED_TAIL, signal);
  }

  /** Saves the graph if its file lacks more than `lag` vectors. A file that is lost lacks them all. */
  async checkpointGraph(lag: number, signal?: AbortSignal): Promise<void> {
    const { nextLabel, graph } = this.manifest;
    const present = graph && statSync(join(this.folder, graph.file), { throwIfNoEntry: false })?.size === graph.bytes;
    const saved = present && !(await this.reader.read((view) => view.graphUnusable)) ? graph.labels : 0;
    if (hasGraph(nextLabel) && nextLabel - saved > lag) await this.saveGraph(signal);
    else this.removeUnusedGraphs();
  }

  async saveGraph(signal?: AbortSignal): Promise<void> {
    const checkpoint = await (await this.extendGraph(signal)).save(this.folder);
    await this.commit(({ manifest }) => {
      manifest.graph = checkpoint;
    });
    this.removeUnusedGraphs();
  }

  close(): void {
    this.store.close();
  }

  private async extendGraph(signal?: AbortSignal): Promise<VectorIndex> {
    const vectors = await this.reader.read((view) => view.vectorIndex());
    await vectors.extend(() => pause(signal));
    return vectors;
  }

  private removeUnusedGraphs(): void {
    const current = this.manifest.graph?.file;
    for (const file of readdirSync(this.folder)) {
      if (/^graph-[0-9a-f]{8}\.hnsw$/.test(file) && file !== current) rmSync(join(this.folder, file), { force: true });
    }
  }
}
