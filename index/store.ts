import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { Connection } from './connection.js';
import { BisonError, damaged } from './errors.js';
import { syncFolder } from './files.js';
import { LOCK_FILE } from './lock.js';
import { emptyManifest, type Manifest } from './manifest.js';

export const STORE_FILE = 'index.sqlite';
/** "BISN", which tells our files from other SQLite databases. */
const APPLICATION_ID = 0x4249534e;

const SCHEMA = `
  CREATE TABLE manifest (json TEXT NOT NULL, checksum INTEGER NOT NULL);
  CREATE TABLE documents (
    doc INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, hash BLOB NOT NULL, lengths TEXT NOT NULL,
    passages INTEGER NOT NULL, body TEXT NOT NULL);
  CREATE TABLE deletions (sequence INTEGER PRIMARY KEY, doc INTEGER NOT NULL);
  CREATE TABLE paths (path TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE identifiers (value TEXT, doc INTEGER, PRIMARY KEY (value, doc)) WITHOUT ROWID;
  CREATE TABLE postings (
    segment INTEGER NOT NULL, term TEXT NOT NULL, frequenciesSum INTEGER NOT NULL, positionsSum INTEGER NOT NULL,
    frequencies BLOB NOT NULL, positions BLOB NOT NULL, UNIQUE (segment, term));
  CREATE TABLE words (word TEXT PRIMARY KEY, term TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE vectors (firstDoc INTEGER PRIMARY KEY, documents INTEGER NOT NULL, checksum INTEGER NOT NULL, block BLOB NOT NULL);
  CREATE TABLE snapshot (term TEXT PRIMARY KEY, documents INTEGER NOT NULL) WITHOUT ROWID;`;

/** What turns each format into the next. An index is read as it is, and brought up to date by its next commit. */
const MIGRATIONS = [
  `CREATE TABLE clicks (
    id TEXT, generation INTEGER, checksum INTEGER NOT NULL, json TEXT NOT NULL, PRIMARY KEY (id, generation))`,
];
const FORMAT = 1 + MIGRATIONS.length;

/** A connection to the one SQLite file that is an index's only truth. */
export class Store extends Connection {
  constructor(readonly folder: string) {
    if (!Store.exists(folder)) {
      throw new BisonError(
        'INDEX_NOT_FOUND',
        `${folder}: there is no index here. Check the path, or build one with "bison-search index".`,
      );
    }
    super(join(folder, STORE_FILE), { fileMustExist: true });
    try {
      if (this.db.pragma('application_id', { simple: true }) !== APPLICATION_ID) {
        throw damaged(folder, `${STORE_FILE} is empty or is not an index`);
      }
      this.checkFormat();
      // Deleted rows are overwritten, since clicks are other people's words.
      this.db.exec('PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4194304; PRAGMA secure_delete = FAST');
    } catch (error) {
      this.close();
      throw error;
    }
  }

  static exists(folder: string): boolean {
    return existsSync(join(folder, STORE_FILE));
  }

  /** Makes an empty store, under the write lock. It appears whole, so an empty file is always damage. */
  static create(folder: string, settings: unknown): void {
    if (readdirSync(folder).some((file) => file.endsWith('.hnsw') || file === `${STORE_FILE}-wal`)) {
      throw damaged(folder, `${STORE_FILE} is missing`);
    }
    const scratch = join(folder, `${STORE_FILE}.new`);
    rmSync(scratch, { force: true });
    const connection = new Connection(scratch);
    try {
      connection.db.exec(`
        PRAGMA journal_mode = OFF; PRAGMA auto_vacuum = FULL;
        BEGIN; PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = 1; ${SCHEMA}`);
      migrate(connection);
      writeManifest(connection, emptyManifest(settings));
      connection.db.exec('COMMIT; PRAGMA journal_mode = WAL');
    } finally {
      connection.close();
    }
    renameSync(scratch, join(folder, STORE_FILE));
    syncFolder(folder);
  }

  /** Removes an index if it has no documents and nobody has it open, and says whether it did. */
  static removeIfUnused(folder: string): boolean {
    const store = new Store(folder);
    try {
      // This lock cannot be had while any other connection is open.
      store.db.exec('PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE');
      if (store.manifest().documents > 0) return false;
      // A process that is opening the file just now then refuses it, and does not write to a file that has no name.
      store.db.exec('PRAGMA application_id = 0; COMMIT');
    } catch (error) {
      if ((error as { code?: string }).code === 'SQLITE_BUSY') return false;
      throw error;
    } finally {
      store.close();
    }
    for (const file of [LOCK_FILE, `${STORE_FILE}-shm`, STORE_FILE]) rmSync(join(folder, file), { force: true });
    return true;
  }

  /** The manifest as text, which is cheap to compare with the last one read. */
  manifestJson(): string {
    const row = this.sql('SELECT * FROM manifest').get() as { json: string; checksum: number } | undefined;
    if (!row) throw damaged(this.folder, 'the manifest is missing');
    return this.verified(row.json, row.checksum, 'the manifest');
  }

  manifest<Settings>(json = this.manifestJson()): Manifest<Settings> {
    // A later version may have migrated the file since it was opened.
    this.checkFormat();
    return JSON.parse(json);
  }

  private checkFormat(): void {
    const format = formatOf(this);
    if (format <= FORMAT) return;
    throw new BisonError(
      'INDEX_TOO_NEW',
      `${this.folder}: the index has format ${format}, and this version reads up to ${FORMAT}. Upgrade bison-search.`,
    );
  }

  /** SQLite checks its own structure but not the values in it, so ours carry checksums. */
  verified<T extends string | Uint8Array>(value: T, checksum: number, what: string): T {
    if (value === null || typeof value === 'number' || crc32(value) !== checksum) {
      throw damaged(this.folder, `${what} does not match its checksum`);
    }
    return value;
  }
}

export function formatOf(connection: Connection): number {
  return connection.sql('PRAGMA user_version').pluck().get() as number;
}

/** Brings a store up to the latest format, within a transaction. */
export function migrate(connection: Connection): void {
  for (let format = formatOf(connection); format < FORMAT; format++) {
    connection.db.exec(`${MIGRATIONS[format - 1]}; PRAGMA user_version = ${format + 1}`);
  }
}

export function writeManifest(connection: Connection, manifest: Manifest<unknown>): void {
  const json = JSON.stringify(manifest);
  connection.sql('INSERT OR REPLACE INTO manifest (rowid, json, checksum) VALUES (1, ?, ?)').run(json, crc32(json));
}
