import { existsSync, renameSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { IndexReader } from '../../../index/reader.js';
import { type Checkpoint, openCheckpoint } from '../../model/checkpoint.js';
import { type Model, saveModel } from '../../model/save.js';
import type { Hardware } from '../../runtime/devices.js';
import { Tower } from '../../runtime/tower.js';
import type { ClickRow } from '../clicks.js';
import type { Learned, Settings } from '../settings.js';
import { Towers } from '../towers.js';
import { TOWERS_FOLDER } from '../trained.js';
import { Corpus } from './corpus.js';

/** What every job that trains a collection is told. */
export interface Study {
  index: string;
  /** The training's own folder, and the copy of the index that it reads. */
  folder: string;
  copy: string;
  moved: Towers['moved'];
  options: Hardware;
}

export interface Findings<Result> {
  result: Result;
  /** What to switch to, if anything. */
  adoption?: { learned: Omit<Learned, 'generation'>; clicks: ClickRow[] };
}

/** Lends a job its copy of the index. The job changes nothing. */
export function onCopy<T>(
  { index, copy, moved, options }: Study,
  use: (corpus: Corpus, towers: Towers) => Promise<T>,
): Promise<T> {
  const towers = new Towers(index, options);
  towers.moved = moved;
  return new IndexReader<Settings>(copy).read(async (view) => {
    if (view.manifest.dimension > 0) await view.vectorIndex();
    // Where an open file outlives its name, not even a kill then leaves the copy's clicks behind.
    await rm(copy, { recursive: true }).catch(() => {});
    return use(new Corpus(view, towers), towers);
  });
}

/** Has a model written, and puts it under its fingerprint, where it waits to be adopted. */
export async function stage(folder: string, write: (out: string) => Promise<void>): Promise<Checkpoint> {
  const scratch = join(folder, TOWERS_FOLDER, 'new');
  await write(scratch);
  const staged = join(folder, TOWERS_FOLDER, (await openCheckpoint(scratch)).fingerprint);
  if (existsSync(staged)) rmSync(scratch, { recursive: true });
  else renameSync(scratch, staged);
  return openCheckpoint(staged);
}

/** Stages a tower, and loads it as a search would. */
export async function stageTower(
  folder: string,
  model: Model,
  { precision, gate }: Settings,
  hardware?: Hardware,
): Promise<Tower> {
  const checkpoint = await stage(folder, (out) => saveModel(out, model));
  return Tower.load(checkpoint, {
    precision,
    gate,
    cache: checkpoint.folder,
    threads: hardware?.threads,
    device: hardware?.device,
  });
}
