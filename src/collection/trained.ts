import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { BisonError } from '../../index/errors.js';
import { type Checkpoint, openCheckpoint } from '../model/checkpoint.js';
import { HEAD_FILE, PRETRAINING_FILE } from '../model/files.js';

/** The folder of an index that holds its trained towers, each under its fingerprint. */
export const TOWERS_FOLDER = 'towers';

/** The trained tower with this fingerprint in a folder of towers, if it is there and sound. */
export async function trainedIn(towers: string, fingerprint: string): Promise<Checkpoint | undefined> {
  const checkpoint = await openCheckpoint(resolve(towers, fingerprint)).catch((error) => {
    if (!(error instanceof BisonError)) throw error;
  });
  return checkpoint?.fingerprint === fingerprint ? checkpoint : undefined;
}

/** Opens and verifies one of an index's trained towers. */
export async function openTrained(index: string, fingerprint: string): Promise<Checkpoint> {
  const checkpoint = await trainedIn(join(index, TOWERS_FOLDER), fingerprint);
  if (checkpoint) return checkpoint;
  throw new BisonError(
    'INDEX_DAMAGED',
    `${join(index, TOWERS_FOLDER, fingerprint)}: this trained tower is missing or damaged. Restore a backup, or run "bison-search rollback".`,
  );
}

export function isSound(index: string, fingerprint: string): Promise<boolean> {
  return openTrained(index, fingerprint).then(Boolean, () => false);
}

export function refuseHead({ name, folder, classifies }: Checkpoint): void {
  if (classifies) {
    throw new BisonError(
      'MODEL_UNSUPPORTED',
      `${name}: this is a cross-encoder or a classifier, and gives no vectors. Use it to rerank, or choose an embedding model.`,
    );
  }
  if ([HEAD_FILE, PRETRAINING_FILE].some((file) => existsSync(join(folder, file)))) {
    throw new BisonError(
      'MODEL_UNSUPPORTED',
      `${name}: this is a head, or an encoder for one, and its vectors do not rank. Use "bison-search pretrain --index", or first train it on triples.`,
    );
  }
}
