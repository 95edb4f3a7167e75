import { closeSync, createReadStream, fsyncSync, openSync } from 'node:fs';
import { crc32 } from 'node:zlib';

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
  let checksum = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: 4 << 20 })) checksum = crc32(chunk, checksum);
  return checksum;
}
