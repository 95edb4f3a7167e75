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

// A buffer costs more to make than a short document does to hash, so what reads many of them takes hashes as text.
const HEX_HASH = 'lower(hex(hash))';

function wholeBody(store: Store, body: unknown, hex: string): string {
  if (typeof body === 'string' && hash('sha256', body).slice(0, 2 * HASH_BYTES) === hex) return body;
  throw mismatch(store);
}

export function storedByNumber(store: Store, doc: number): Pick<DocumentRow, 'id' | 'body'> {
  const row = store.sql(`SELECT id, body, ${HEX_HASH} FROM documents WHERE doc = ?`).raw().get(doc);
  if (!row) throw damaged(store.folder, 'an indexed document is missing');
  const [id, body, hex] = row as string[];
  return { id, body: wholeBody(store, body, hex) };
}

/** Each stored document's number and JSON, from `firstDoc` on. */
export function* storedBodies(store: Store, firstDoc: number): Generator<[doc: number, body: string]> {
  const source = `SELECT doc AS key, body, ${HEX_HASH} AS hex FROM documents WHERE doc > ? ORDER BY doc`;
  for (const { key, body, hex } of store.paged<{ key: number; body: string; hex: string }>(source, firstDoc - 1))
    yield [key, wholeBody(store, body, hex)];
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
