import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { BisonError } from './errors.js';

export const LOCK_FILE = 'write.lock';
const RETRY_MS = 20;

/**
 * Runs `work` as the index's only writer. The lock is a transaction on an empty SQLite file, because the system
 * releases that however its process ends, so no lock is ever stale.
 */
export async function withWriteLock<T>(
  folder: string,
  { timeout, signal, holder = 'writer' }: { timeout: number; signal?: AbortSignal; holder?: string },
  work: () => Promise<T>,
): Promise<T> {
  const lock = new Database(join(folder, LOCK_FILE), { timeout: 0 });
  try {
    for (const deadline = Date.now() + timeout; !tryLock(lock); await setTimeout(RETRY_MS)) {
      signal?.throwIfAborted();
      if (Date.now() >= deadline) {
        throw new BisonError(
          'INDEX_LOCKED',
          `${folder}: another ${holder} is using the index. Try again when it has finished.`,
        );
      }
    }
    return await work();
  } finally {
    lock.close();
  }
}

function tryLock(lock: Database.Database): boolean {
  try {
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
    return true;
  } catch (error) {
    if (error instanceof Database.SqliteError && error.code === 'SQLITE_BUSY') return false;
    throw error;
  }
}
