import { type Connection, scratchDatabase } from '../../index/connection.js';
import type { DocumentRow } from '../../index/documents.js';
import type { TaskOptions } from '../task.js';
import { type AnalyzedEntry, type EntryOptions, makeEntries } from './entries.js';
import type { Schema } from './schema.js';

/** The file, in a training's folder, that holds the documents' new vectors. */
export const ENCODED_FILE = 'encoded.sqlite';

/**
 * Vectors that are made ahead of a rebuild, while the index is free for other writes. A document keeps them through any
 * change that leaves its text alone.
 */
export class Encoded {
  private readonly connection: Connection;

  /** With a file, another process can read them once this one has closed it. */
  constructor(file?: string) {
    this.connection = scratchDatabase('CREATE TABLE IF NOT EXISTS encoded (hash BLOB PRIMARY KEY, vectors BLOB)', file);
  }

  async fill(
    rows: Iterable<DocumentRow>,
    schema: Schema,
    options: EntryOptions<DocumentRow> & TaskOptions & { total: number; onEntry?: (entry: AnalyzedEntry) => void },
  ): Promise<void> {
    const { total, onProgress, onEntry } = options;
    let done = 0;
    onProgress?.({ stage: 'encoding', done, total });
    for await (const entries of makeEntries(rows, schema, options)) {
      for (const entry of entries) {
        this.connection.sql('INSERT OR IGNORE INTO encoded VALUES (?, ?)').run(entry.source(), entry.vectors);
        onEntry?.(entry);
      }
      done += entries.length;
      onProgress?.({ stage: 'encoding', done, total });
    }
    this.connection.db.exec('COMMIT');
  }

  readonly known = (_: unknown, entry: AnalyzedEntry) =>
    this.connection.sql('SELECT vectors FROM encoded WHERE hash = ?').pluck().get(entry.source()) as Buffer | undefined;

  [Symbol.dispose](): void {
    this.close();
  }

  close(): void {
    this.connection.close();
  }
}
