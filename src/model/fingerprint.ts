import { createHash, hash } from 'node:crypto';
import { createReadStream, existsSync, statSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { HEAD_FILE } from './files.js';

const hashedIn = (folder: string) =>
  ['tokenizer.json', 'model.safetensors', HEAD_FILE].map((file) => join(folder, file)).filter(existsSync);

/** Indexes store this hash, so its recipe is part of their format. */
export async function fingerprintOf(folder: string, shape: unknown[]): Promise<string> {
  const digest = createHash('sha256').update(JSON.stringify(shape));
  for (const path of hashedIn(folder)) {
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) digest.update(chunk);
  }
  return digest.digest('hex');
}

/** For a folder of the cache: the weights are read again only if a file has been touched since they last were. */
export async function rememberedFingerprint(folder: string, shape: unknown[]): Promise<string> {
  const files = hashedIn(folder).map((path) => statSync(path));
  const stamp = JSON.stringify([shape, files.map(({ size, ino, mtimeMs, ctimeMs }) => [size, ino, mtimeMs, ctimeMs])]);
  const seal = (fingerprint: string) => hash('sha256', stamp + fingerprint);
  const note = join(folder, 'fingerprint');
  const [noted, sealed] = (await readFile(note, 'utf8').catch(() => '')).split(' ');
  if (sealed === seal(noted)) return noted;
  const fingerprint = await fingerprintOf(folder, shape);
  // A cache that cannot be written only costs this time again.
  await writeFile(note, `${fingerprint} ${seal(fingerprint)}`).catch(() => {});
  return fingerprint;
}
