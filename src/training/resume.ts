import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import type { Parameters } from '../model/parameters.js';
import { formatSafetensors, parseSafetensors, type Tensor } from '../model/safetensors.js';

/** How far a run has got. */
export interface Position {
  steps: number;
  examples: number;
  /** From 0 to 1. */
  progress: number;
  /** The latest steps' loss. */
  loss: number;
}

/** All that a run needs to carry on. */
export interface RunState {
  position: Position;
  parameters: Parameters;
  moments: Parameters;
}

/** Where a run is saved, and a hash of all that went into it. Another run's file is not resumed, but replaced. */
export interface RunFile {
  file: string;
  key: string;
}

/** The parts are hashed one at a time, since all of a large log would be too long for a string. */
export function runKey(parts: unknown[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(JSON.stringify(part ?? null));
  return hash.digest('hex');
}

export async function saveRun({ file, key }: RunFile, { position, parameters, moments }: RunState): Promise<void> {
  // The container holds 32-bit words, and gives them back bit for bit.
  const words = new Float32Array(
    Float64Array.of(position.steps, position.examples, position.progress, position.loss).buffer,
  );
  const tensors = new Map([...parameters, ...moments, [key, { shape: [words.length], data: words }]]);
  await writeFile(`${file}.new`, formatSafetensors(tensors), { flush: true });
  await rename(`${file}.new`, file);
}

/** Puts a saved run, if there is one, in place of a new one. */
export async function restoreRun({ file, key }: RunFile, { position, parameters, moments }: RunState): Promise<void> {
  if (!existsSync(file)) return;
  const saved = parseSafetensors(await readFile(file));
  if (!saved.has(key)) return;
  [position.steps, position.examples, position.progress, position.loss] = new Float64Array(
    (saved.get(key) as Tensor).data.buffer,
  );
  saved.delete(key);
  for (const [name, tensor] of saved) {
    if (parameters.has(name)) parameters.get(name)?.data.set(tensor.data);
    else moments.set(name, tensor);
  }
}
