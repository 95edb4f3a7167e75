import { withRoom } from './arrays.js';
import { storedClickField } from './clicks.js';
import { damaged } from './errors.js';
import { Columns } from './filters/columns.js';
import type { Manifest } from './manifest.js';
import { KeywordIndex } from './postings/keyword-index.js';
import type { Scope, TieBreak } from './ranking.js';
import type { Store } from './store.js';
import { readBlocks } from './vectors/blocks.js';
import { VectorTable } from './vectors/table.js';
import { VectorIndex } from './vectors/vector-index.js';

const CACHED_IDS = 100_000;

/**
 * One epoch of an index, as of its latest commit. Each part is loaded when it is first needed and then only
 * catches up, so keyword search never loads a vector and a commit costs a reader only what it changed.
 */
export class IndexView<Settings> {
  manifest!: Manifest<Settings>;
  live: Scope = { mask: new Uint8Array(0), size: 0 };
  private mask = new Uint8Array(0);
  private deletions = 0;
  private readonly ids = new Map<number, string>();
  private readonly keyword = new Map<string, KeywordIndex>();
  private table?: VectorTable;
  private nearest?: VectorIndex;

  readonly columns: Columns;

  constructor(readonly store: Store) {
    this.columns = new Columns(store);
  }

  advance(manifest: Manifest<Settings>): void {
    this.mask = withRoom(this.mask, manifest.nextDoc).fill(1, this.live.mask.length, manifest.nextDoc);
    const deleted = this.store
      .sql('SELECT doc FROM deletions WHERE sequence > ?')
      .pluck()
      .all(this.deletions) as number[];
    if (manifest.nextDoc - this.deletions - deleted.length !== manifest.documents) {
      throw damaged(this.store.folder, 'the deletions do not add up');
    }
    for (const doc of deleted) this.mask[doc] = 0;
    this.deletions += deleted.length;
    this.live = { mask: this.mask.subarray(0, manifest.nextDoc), size: manifest.documents };
    this.manifest = manifest;
    this.keyword.clear();
  }

  idOf(doc: number): string {
    let id = this.ids.get(doc);
    if (id === undefined) {
      id = this.store.sql('SELECT id FROM documents WHERE doc = ?').pluck().get(doc) as string | undefined;
      if (id === undefined) throw damaged(this.store.folder, 'an indexed document is missing');
      if (this.ids.size >= CACHED_IDS) this.ids.clear();
      this.ids.set(doc, id);
    }
    return id;
  }

  /** The eligible documents that have this folded identifier, which may be their id. */
  named(identifier: string, { mask }: Scope): number[] {
    const docs = this.store.sql('SELECT doc FROM identifiers WHERE value = ?').pluck().all(identifier) as number[];
    return docs.filter((doc) => mask[doc] === 1);
  }

  /** Ties go by id, which unlike a document's number does not depend on the order of writes. */
  readonly tieBreak: TieBreak = (a, b) => (this.idOf(a) < this.idOf(b) ? -1 : 1);

  /** BM25F with a weight for each field number, and one for the learned clicks. */
  keywordIndex(weights: number[], clicksWeight = 0): KeywordIndex {
    const { store, manifest, live } = this;
    const key = [...weights, clicksWeight].join();
    const index =
      this.keyword.get(key) ??
      new KeywordIndex(
        store,
        manifest,
        live,
        weights,
        manifest.clicks && storedClickField(store, manifest.clicks, clicksWeight),
      );
    this.keyword.set(key, index);
    return index;
  }

  vectorTable(): VectorTable {
    const { dimension, nextDoc } = this.manifest;
    this.table ??= new VectorTable(dimension);
    if (this.table.docs < nextDoc) {
      for (const block of readBlocks(this.store, this.table.docs)) {
        if (block.firstDoc === this.table.docs) this.table.append(block);
      }
      if (this.table.docs !== nextDoc) throw damaged(this.store.folder, 'some vectors are missing');
    }
    return this.table;
  }

  async vectorIndex(): Promise<VectorIndex> {
    const table = this.vectorTable();
    this.nearest ??= new VectorIndex(table);
    await this.nearest.adopt(this.store.folder, this.manifest.graph);
    return this.nearest;
  }

  /** Whether the committed graph file has been tried and would not load. */
  get graphUnusable(): boolean {
    const tried = this.nearest?.checkpoint;
    return tried?.usable === false && tried.file === this.manifest.graph?.file;
  }

  async close(): Promise<void> {
    await this.nearest?.close();
  }
}
