import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BisonError, reason } from '../../index/errors.js';

/** The files of a checkpoint, in the order in which they are downloaded. */
export const MODEL_FILES = [
  { file: 'config.json', required: true },
  { file: 'tokenizer.json', required: true },
  { file: 'modules.json', required: false },
  { file: '1_Pooling/config.json', required: false },
  { file: 'config_sentence_transformers.json', required: false },
  { file: 'model.safetensors', required: true },
] as const;

/** The word statistics that a model was trained with. */
export const STATISTICS_FILE = 'statistics.json';
/** What a fine-tuned model's outputs mean. */
export const HEAD_FILE = 'head.json';
/** How a model was pre-trained with nothing to hold its vectors. */
export const PRETRAINING_FILE = 'pretraining.json';

type ModelFile = (typeof MODEL_FILES)[number]['file'] | typeof STATISTICS_FILE | typeof HEAD_FILE;

/** Reads and parses a checkpoint's file, and blames the file for any failure. */
export async function readModelFile<T>(folder: string, file: ModelFile, parse: (bytes: Buffer) => T): Promise<T> {
  const path = join(folder, file);
  try {
    return parse(await readFile(path));
  } catch (error) {
    throw new BisonError(
      'MODEL_UNAVAILABLE',
      `${path}: the file is damaged (${reason(error)}). Copy the model again, or delete its folder if it was downloaded.`,
    );
  }
}

/** A checkpoint's JSON file, or undefined if it has none of that name. */
export async function readJson(folder: string, file: ModelFile): Promise<unknown> {
  return existsSync(join(folder, file))
    ? readModelFile(folder, file, (bytes) => JSON.parse(bytes.toString()))
    : undefined;
}
