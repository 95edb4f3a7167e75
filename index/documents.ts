import { hash } from 'node:crypto';
import { damaged } from './errors.js';
import type { Store } from './store.js';

/** A document as it is staged and stored. */
export interface DocumentRow {
  id: string;
  /** The document as JSON. */
  body: string;
  hash: Buffer;
}

export type StoredRow = DocumentRow & { key: number };

/** Tells an unchanged document from a changed one, and a damaged one from both. */
export function hashOf(body: string): Buffer {
  return hash('sha256', body, 'buffer').subarray(0, 16);
}

function whole(store: Store, row: StoredRow): StoredRow {
  if (typeof row.body === 'string' && Buffer.isBuffer(row.hash) && hashOf(row.body).equals(row.hash)) return row;
  throw damaged(store.folder, 'a document does not match its hash');
}

const COLUMNS = 'doc AS key, id, hash, body';

export function storedById(store: Store, id: string): StoredRow | undefined {
  const row = store.sql(`SELECT ${COLUMNS} FROM documents WHERE id = ?`).get(id) as StoredRow | undefined;
  return row && whole(store, row);
}

export function storedHash(store: Store, id: string): Buffer | undefined {
  return store.sql('SELECT hash FROM documents WHERE id = ?').pluck().get(id) as Buffer | undefined;
}

export function storedByNumber(store: Store, doc: number): StoredRow {
  const row = store.sql(`SELECT ${COLUMNS} FROM documents WHERE doc = ?`).get(doc) as StoredRow | undefined;
  if (!row) throw damaged(store.folder, 'an indexed document is missing');
  return whole(store, row);
}

/** The stored documents in order of number, from `firstDoc` on. */
export function* storedDocuments(store: Store, firstDoc = 0): Generator<StoredRow> {
  for (const row of store.paged<StoredRow>(
    `SELECT ${COLUMNS} FROM documents WHERE doc > ? ORDER BY doc`,
    firstDoc - 1,
  )) {
    yield whole(store, row);
  }
}
