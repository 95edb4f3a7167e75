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

const HASH_BYTES = 16;
const mismatch = (store: Store) => damaged(store.folder, 'a document does not match its hash');

/** Tells an unchanged document from a changed one, and a damaged one from both. */
export function hashOf(body: string): Buffer {
  return hash('sha256', body, 'buffer').subarray(0, HASH_BYTES);
}

function whole(store: Store, row: StoredRow): StoredRow {
  if (typeof row.body === 'string' && Buffer.isBuffer(row.hash) && hashOf(row.body).equals(row.hash)) return row;
  throw mismatch(store);
}

const COLUMNS = 'doc AS key, id, hash, body';

export function storedById(store: Store, id: string): StoredRow | undefined {
  const row = store.sql(`SELECT ${COLUMNS} FROM documents WHERE id = ?`).get(id) as StoredRow | undefined;
  return row && whole(store, row);
}

export function numberOf(store: Store, id: string): number | undefined {
  return store.sql('SELECT doc FROM documents WHERE id = ?').pluck().get(id) as number | undefined;
}

export function storedHash(store: Store, id: string): Buffer | undefined {
  return store.sql('SELECT hash FROM documents WHERE id = ?').pluck().get(id) as Buffer | undefined;
}

/** Each hit is read by this, so it makes no buffers and no row objects. */
export function storedByNumber(store: Store, doc: number): Pick<DocumentRow, 'id' | 'body'> {
  const row = store.sql('SELECT id, lower(hex(hash)), body FROM documents WHERE doc = ?').raw().get(doc);
  if (!row) throw damaged(store.folder, 'an indexed document is missing');
  const [id, start, body] = row as string[];
  if (typeof body === 'string' && hash('sha256', body).slice(0, 2 * HASH_BYTES) === start) return { id, body };
  throw mismatch(store);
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
