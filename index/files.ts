import { closeSync, existsSync, fsyncSync, openSync } from 'node:fs';
import { mkdir, open, readdir, rename, rmdir } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { crc32 } from 'node:zlib';
import { BisonError, storageError } from './errors.js';

/** Makes a folder's list of names survive a power cut. */
export function syncFolder(folder: string): void {
  // Windows cannot open a folder, and journals names itself.
  if (process.platform === 'win32') return;
  const descriptor = openSync(folder, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export async function checksumOf(path: string): Promise<number> {
  await using file = await open(path);
  const buffer = Buffer.allocUnsafe(4 << 20);
  for (let checksum = 0; ;) {
    const { bytesRead } = await file.read(buffer);
    if (bytesRead === 0) return checksum;
    checksum = crc32(buffer.subarray(0, bytesRead), checksum);
  }
}

export async function refuseUnlessEmpty(folder: string): Promise<void> {
  if (existsSync(folder) && (await readdir(folder).catch(() => [folder])).length > 0) {
    throw new BisonError('BAD_OPTION', `${folder}: it exists and is not empty. Name a new folder.`);
  }
}

/**
 * Fills a new or empty folder, which gets its contents whole or not at all. What a failed attempt had written stays
 * beside it, for the next to build on.
 */
export async function writeFolder<T>(out: string, fill: (folder: string) => Promise<T>): Promise<T> {
  await refuseUnlessEmpty(out);
  const partial = `${resolve(out)}.partial`;
  try {
    await mkdir(partial, { recursive: true });
    const result = await fill(partial);
    if (existsSync(out)) await rmdir(out);
    await rename(partial, out);
    syncFolder(dirname(partial));
    return result;
  } catch (error) {
    await rmdir(partial).catch(() => {});
    throw storageError(out, error);
  }
}
