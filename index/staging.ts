import { pagesOf } from './arrays.js';
import { scratchDatabase } from './connection.js';
import type { DocumentRow } from './documents.js';
import { overdue, pause } from './pace.js';
import type { Store } from './store.js';

/** A write's whole input, held on disk so that it is known to be good before the index changes. */
export class Staging {
  size = 0;
  private readonly scratch = scratchDatabase(`
    CREATE TABLE staged (key INTEGER PRIMARY KEY, id TEXT UNIQUE, place TEXT, hash BLOB, body TEXT);
    CREATE TABLE unchanged (key INTEGER PRIMARY KEY);`);

  /** `wants` says which ids to take. The others are passed over. */
  constructor(private readonly wants: (id: string) => boolean = () => true) {}

  /** Stages a document. If its id is taken, returns the place of the document that has it instead. */
  add({ id, hash, body }: DocumentRow, place: string): string | undefined {
    if (!this.wants(id)) return undefined;
    const { changes } = this.scratch
      .sql('INSERT OR IGNORE INTO staged VALUES (NULL, ?, ?, ?, ?)')
      .run(id, place, hash, body);
    this.size += changes;
    return changes ? undefined : (this.scratch.sql('SELECT place FROM staged WHERE id = ?').pluck().get(id) as string);
  }

  /** The ids that the store has and the input lacks. */
  *missingFrom(store: Store): Generator<string> {
    for (const { key } of store.paged<{ key: string }>(
      'SELECT id AS key FROM documents WHERE id > ? ORDER BY id',
      '',
    )) {
      if (!this.has(key)) yield key;
    }
  }

  has(id: string): boolean {
    return this.scratch.sql('SELECT 1 FROM staged WHERE id = ?').get(id) !== undefined;
  }

  /** Whether the write will add or replace this id. */
  changes(id: string): boolean {
    return this.scratch.sql('SELECT 1 FROM staged WHERE id = ? AND key NOT IN unchanged').get(id) !== undefined;
  }

  /**
   * Sets aside the documents that are already stored as they are. `hashesOf` gives the stored hash of each id that has one.
   */
  async compare(
    hashesOf: (ids: string[]) => (Buffer | undefined)[] | Promise<(Buffer | undefined)[]>,
    signal?: AbortSignal,
  ): Promise<{ added: number; updated: number; unchanged: number }> {
    const counts = { added: 0, updated: 0, unchanged: 0 };
    const rows = this.scratch.paged<{ key: number; id: string; hash: Buffer }>(
      'SELECT key, id, hash FROM staged WHERE key > ? ORDER BY key',
    );
    for (const page of pagesOf(rows)) {
      const stored = await hashesOf(page.map(({ id }) => id));
      for (const [i, { key, hash }] of page.entries()) {
        const same = stored[i] && Buffer.isBuffer(stored[i]) && hash.equals(stored[i]);
        counts[same === undefined ? 'added' : same ? 'unchanged' : 'updated']++;
        if (same) this.scratch.sql('INSERT INTO unchanged VALUES (?)').run(key);
      }
      if (overdue()) await pause(signal);
    }
    return counts;
  }

  /** The staged documents in their order, less any that `compare` set aside. */
  changed(): Iterable<DocumentRow> {
    return this.scratch.paged<DocumentRow & { key: number }>(
      'SELECT key, id, hash, body FROM staged WHERE key > ? AND key NOT IN unchanged ORDER BY key',
    );
  }

  [Symbol.dispose](): void {
    this.close();
  }

  close(): void {
    this.scratch.close();
  }
}
