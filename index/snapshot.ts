import { crc32 } from 'node:zlib';
import { type Connection, scratchDatabase } from './connection.js';
import { overdue, pause } from './pace.js';
import { type LengthTotals, lengthsOf, tally } from './postings/lengths.js';
import type { FieldTokens } from './postings/tokens.js';

/** Counts are kept in memory for this many terms at a time. */
const BUFFERED_TERMS = 500_000;

/**
 * A term's document frequency in the `snapshot` table of a store or a builder. Terms of one document are not stored.
 */
export function snapshotFrequency(connection: Connection, term: string): number {
  return (connection.sql('SELECT documents FROM snapshot WHERE term = ?').pluck().get(term) as number | undefined) ?? 1;
}

/** A term, and how many documents hold it. */
export interface Frequency {
  key: string;
  documents: number;
}

export function snapshotFrequencies(connection: Connection): Iterable<Frequency> {
  return connection.paged<Frequency>(
    'SELECT term AS key, documents FROM snapshot WHERE term > ? AND documents > 1 ORDER BY term',
    '',
  );
}

export function extendChecksum(checksum: number, { key, documents }: Frequency): number {
  return crc32(`${key} ${documents} `, checksum);
}

/** Takes the statistics of a collection before any of it is encoded. */
export class SnapshotBuilder {
  documents = 0;
  readonly connection = scratchDatabase(
    'CREATE TABLE snapshot (term TEXT PRIMARY KEY, documents INTEGER) WITHOUT ROWID',
  );
  private readonly lengths: LengthTotals = [];
  private readonly counts = new Map<string, { documents: number; last: number }>();

  async add(fields: FieldTokens[]): Promise<void> {
    const doc = this.documents++;
    tally(this.lengths, lengthsOf(fields));
    for (const { tokens } of fields) {
      for (const { word } of tokens) {
        const count = this.counts.get(word.term);
        if (!count) this.counts.set(word.term, { documents: 1, last: doc });
        else if (count.last !== doc) {
          count.documents++;
          count.last = doc;
        }
      }
    }
    if (this.counts.size > BUFFERED_TERMS) await this.flush();
  }

  /** Must follow the last `add`. */
  async flush(): Promise<void> {
    const upsert = this.connection.sql(
      'INSERT INTO snapshot VALUES (?, ?) ON CONFLICT DO UPDATE SET documents = documents + excluded.documents',
    );
    for (const [term, { documents }] of this.counts) {
      upsert.run(term, documents);
      if (overdue()) await pause();
    }
    this.counts.clear();
  }

  averageLength(field: number): number {
    const length = this.lengths.at(field);
    return length?.documents ? length.total / length.documents : 0;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  close(): void {
    this.connection.close();
  }
}
