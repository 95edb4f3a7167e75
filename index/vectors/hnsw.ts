import { randomUUID } from 'node:crypto';
import { open, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { BisonError } from '../errors.js';
import { checksumOf, syncFolder } from '../files.js';
import type { GraphCheckpoint } from '../manifest.js';
import { hnswlib, type NativeGraph } from './hnswlib.js';

const LINKS = 16;
const BUILD_BREADTH = 128;
/** A larger graph must be searched more broadly. This keeps 97% or more of the ten nearest, up to a million at least. */
export const searchBreadth = (size: number) => Math.max(128, Math.ceil(0.6 * Math.sqrt(size)));

/** hnswlib's graph, kept clear of the calls that lose data or abort the process: no callbacks, deletes or reloads. */
export class Hnsw {
  /** Every label below this has been added or passed over. */
  labels = 0;
  /** hnswlib takes plain arrays only. */
  private readonly point: number[];

  private constructor(
    private readonly index: NativeGraph,
    private readonly dimension: number,
  ) {
    this.point = new Array(dimension).fill(0.5);
  }

  private static uninitialised(dimension: number): Hnsw | undefined {
    const library = hnswlib();
    return library ? new Hnsw(new library.HierarchicalNSW('ip', dimension), dimension) : undefined;
  }

  /** Undefined if the library is not installed. */
  static empty(dimension: number): Hnsw | undefined {
    const graph = Hnsw.uninitialised(dimension);
    graph?.clear();
    return graph;
  }

  /** The graph of a checkpoint, or undefined if its file is missing or is not the one that was saved. */
  static async load(folder: string, checkpoint: GraphCheckpoint, dimension: number): Promise<Hnsw | undefined> {
    const path = join(folder, checkpoint.file);
    if ((await checksumOf(path).catch(() => undefined)) !== checkpoint.checksum) return undefined;
    // A failed load leaves a filled object pointing at freed memory, so this one is never initialised.
    const graph = Hnsw.uninitialised(dimension) as Hnsw;
    graph.labels = checkpoint.labels;
    return graph.index.readIndex(path).then(
      () => graph,
      () => undefined,
    );
  }

  get size(): number {
    return this.index.getCurrentCount();
  }

  add(vector: Float32Array, label: number): void {
    if (this.size === this.index.getMaxElements()) this.index.resizeIndex(Math.ceil(this.size * 1.25) + 1024);
    this.index.addPoint(this.plain(vector), label);
  }

  /** The labels of about the k nearest vectors, nearest first. */
  search(query: Float32Array, k: number): number[] {
    const count = Math.min(k, this.size);
    // Loading a graph resets this.
    this.index.setEf(searchBreadth(this.size));
    return count === 0 ? [] : this.index.searchKnn(this.plain(query), count).neighbors;
  }

  /** Writes a new file, which counts only once a commit names it. Nothing may be added meanwhile. */
  async save(folder: string): Promise<GraphCheckpoint> {
    const file = `graph-${randomUUID().slice(0, 8)}.hnsw`;
    const path = join(folder, file);
    try {
      // Or every reader would set aside the same spare room.
      this.index.resizeIndex(Math.max(1, this.size));
      await this.index.writeIndex(path);
      // hnswlib reports success whatever happened, so the file is measured against the least that it can take.
      const { size: bytes } = await stat(path).catch(() => ({ size: 0 }));
      if (bytes < 96 + this.size * (4 * this.dimension + 8 * LINKS + 16)) {
        throw new BisonError(
          'STORAGE_FAILED',
          `${path}: the graph could not be written. Check that the disk has room.`,
        );
      }
      const handle = await open(path, 'r+');
      await handle.sync().finally(() => handle.close());
      syncFolder(folder);
      return { file, labels: this.labels, bytes, checksum: await checksumOf(path) };
    } catch (error) {
      await rm(path, { force: true });
      throw error;
    }
  }

  /** Frees the native memory now; the garbage collector does not know how large it is. */
  clear(): void {
    this.index.initIndex({ maxElements: 1, m: LINKS, efConstruction: BUILD_BREADTH });
    this.labels = 0;
  }

  private plain(vector: Float32Array): number[] {
    for (let i = 0; i < vector.length; i++) this.point[i] = vector[i];
    return this.point;
  }
}
