import { forgetClicks, indexClicks } from './clicks.js';
import type { DocumentRow } from './documents.js';
import { emptyManifest, type Manifest } from './manifest.js';
import { overdue, pause } from './pace.js';
import { invert } from './postings/invert.js';
import { type FieldLengths, lengthsOf, tally } from './postings/lengths.js';
import { appendSegment } from './postings/segments.js';
import type { FieldTokens, Token } from './postings/tokens.js';
import { extendChecksum, type Frequency } from './snapshot.js';
import type { Store } from './store.js';
import { strideOf, writeBlock } from './vectors/blocks.js';

/** A document with all that is derived from it. */
export interface Entry extends DocumentRow {
  /** In order of field number. */
  fields: FieldTokens[];
  /** Folded values, such as its id and SKU, that name it. */
  identifiers: string[];
  /** The words of the queries that it has been clicked for. */
  clicks?: Token[];
  /** Its packed passage vectors, in an index that has vectors. */
  vectors?: Uint8Array;
}

/** The changes that make up one commit. */
export class Transaction<Settings> {
  constructor(
    readonly store: Store,
    public manifest: Manifest<Settings>,
  ) {}

  /** Adds documents, replacing any that have the same ids. */
  async upsert(entries: Entry[]): Promise<void> {
    const { store, manifest } = this;
    const firstDoc = manifest.nextDoc;
    for (const { id, hash, body, fields, identifiers, vectors } of entries) {
      this.delete(id);
      const doc = manifest.nextDoc++;
      const lengths = lengthsOf(fields);
      const passages = vectors ? vectors.length / strideOf(manifest.dimension) : 0;
      store
        .sql('INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?)')
        .run(doc, id, hash, JSON.stringify(lengths), passages, body);
      for (const value of identifiers) store.sql('INSERT OR IGNORE INTO identifiers VALUES (?, ?)').run(value, doc);
      manifest.nextLabel += passages;
      this.count(lengths, passages, 1);
      if (overdue()) await pause();
    }
    const batch = await invert(
      entries.map(({ fields }) => fields),
      firstDoc,
    );
    await appendSegment(store, manifest.segments, batch);
    // In order, each lands on the page that the one before did.
    for (const { text, term } of batch.words.sort((a, b) => (a.text < b.text ? -1 : 1))) {
      store.sql('INSERT OR IGNORE INTO words VALUES (?, ?)').run(text, term);
      if (overdue()) await pause();
    }
    if (manifest.clicks)
      await indexClicks(
        store,
        manifest.clicks,
        entries.map(({ clicks }) => clicks),
        firstDoc,
      );
    if (manifest.dimension > 0) {
      writeBlock(
        store,
        firstDoc,
        entries.map(({ vectors }) => vectors as Uint8Array),
        manifest.dimension,
      );
    }
  }

  /** Removes documents, and says how many of them there were. */
  async deleteAll(ids: Iterable<string>, signal?: AbortSignal): Promise<number> {
    let deleted = 0;
    for (const id of ids) {
      if (this.delete(id)) deleted++;
      forgetClicks(this.store, id);
      if (overdue()) await pause(signal);
    }
    return deleted;
  }

  /** A document's postings and vectors stay, unseen, until a rebuild. */
  private delete(id: string): boolean {
    const { store } = this;
    const row = store.sql('SELECT doc, lengths, passages FROM documents WHERE id = ?').get(id) as
      | { doc: number; lengths: string; passages: number }
      | undefined;
    if (!row) return false;
    store.sql('DELETE FROM documents WHERE doc = ?').run(row.doc);
    store.sql('INSERT INTO deletions (doc) VALUES (?)').run(row.doc);
    this.count(JSON.parse(row.lengths), row.passages, -1);
    return true;
  }

  /** Records field paths that documents have had, which tells a misspelt filter from one that matches nothing. */
  async notePaths(paths: Iterable<string>): Promise<void> {
    for (const path of paths) {
      this.store.sql('INSERT OR IGNORE INTO paths VALUES (?)').run(path);
      if (overdue()) await pause();
    }
  }

  /** Empties the index and starts a new epoch, in which documents are numbered from 0. */
  clear(dimension: number): void {
    for (const table of ['documents', 'deletions', 'identifiers', 'postings', 'words', 'vectors']) {
      this.store.sql(`DELETE FROM ${table}`).run();
    }
    const { settings, commit, epoch, snapshotChecksum, clicks } = this.manifest;
    this.manifest = { ...emptyManifest(settings, commit, epoch + 1), dimension, snapshotChecksum };
    if (clicks) this.manifest.clicks = { ...clicks, segments: [] };
  }

  /** Stores the document frequencies that the vectors are made against. */
  async replaceSnapshot(frequencies: Iterable<Frequency>): Promise<void> {
    const { store, manifest } = this;
    store.sql('DELETE FROM snapshot').run();
    manifest.snapshotChecksum = 0;
    for (const frequency of frequencies) {
      store.sql('INSERT INTO snapshot VALUES (@key, @documents)').run(frequency);
      manifest.snapshotChecksum = extendChecksum(manifest.snapshotChecksum, frequency);
      if (overdue()) await pause();
    }
  }

  private count(lengths: FieldLengths, passages: number, sign: 1 | -1): void {
    const { manifest } = this;
    manifest.documents += sign;
    manifest.passages += sign * passages;
    tally(manifest.lengths, lengths, sign);
  }
}
