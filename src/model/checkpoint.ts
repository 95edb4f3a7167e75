import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { BisonError } from '../../index/errors.js';
import {
  type Architecture,
  type Pooling,
  type Prefixes,
  parseArchitecture,
  parseClassifies,
  parseFields,
  parsePooling,
  parsePrefixes,
  unsupported,
} from './config.js';
import { MODEL_FILES, readJson, readModelFile } from './files.js';
import { fingerprintOf, rememberedFingerprint } from './fingerprint.js';
import { type DownloadOptions, fetchModel } from './hub.js';
import { bisonParameters, type Parameters } from './parameters.js';
import { parseSafetensors } from './safetensors.js';

export const BASE_MODEL = 'sentence-transformers/all-MiniLM-L6-v2';
const BASE_REVISION = '1110a243fdf4706b3f48f1d95db1a4f5529b4d41';
/** Where a model with two towers keeps the one for queries. */
export const QUERY_FOLDER = 'query';

export interface Checkpoint {
  /** A hub name, or the absolute path of a folder. */
  name: string;
  /** The hub commit, for a model that came from there. */
  revision?: string;
  folder: string;
  /** A hash of all that decides the model's vectors: weights, tokenizer, shape, pooling, prefixes and head. */
  fingerprint: string;
  architecture: Architecture;
  pooling: Pooling;
  prefixes: Prefixes;
  /** The fields that it was trained on, by field number. */
  fields: string[];
  /** Whether it is a cross-encoder or another classifier. */
  classifies?: boolean;
  /** The tower that encodes queries, if training has parted it from this one. */
  query?: Checkpoint;
  /** Reads the weights. `gate` is the gates' value if the checkpoint has none of its own, and `head` names more to keep. */
  parameters(gate: number, head?: string[]): Promise<Parameters>;
}

/** A model's name in a form that means the same from any working directory. */
export function canonicalName(model: string): string {
  const onHub = /^\w[\w.-]*(\/\w[\w.-]*)?$/.test(model) && !existsSync(join(model, 'config.json'));
  return onHub ? model : resolve(model);
}

/** Opens a model by hub name or folder. */
export async function openCheckpoint(
  model: string,
  options: DownloadOptions & { revision?: string } = {},
): Promise<Checkpoint> {
  if (model === 'none')
    throw new BisonError('BAD_OPTION', 'model: this needs one, so it cannot be "none". Give a name or a folder.');
  const name = canonicalName(model);
  const { folder, commit } =
    name === resolve(name)
      ? { folder: name, commit: undefined }
      : await fetchModel(name, options.revision ?? (name === BASE_MODEL ? BASE_REVISION : 'main'), options);
  const config = await readJson(folder, 'config.json');
  if (config === undefined) {
    throw new BisonError(
      'MODEL_UNAVAILABLE',
      `${folder}: there is no model here (no config.json). Check the path given to --model.`,
    );
  }
  const architecture = parseArchitecture(name, config);
  for (const { file, required } of MODEL_FILES) {
    if (required && !existsSync(join(folder, file))) throw unsupported(name, `it has no ${file}`);
  }
  const pooling = parsePooling(
    name,
    await readJson(folder, 'modules.json'),
    await readJson(folder, '1_Pooling/config.json'),
  );
  const prefixes = parsePrefixes(basename(name), await readJson(folder, 'config_sentence_transformers.json'));

  const { layers, heads, epsilon, weighting } = architecture;
  const shape = [layers, heads, epsilon, weighting, pooling, prefixes.query, prefixes.document];

  return {
    name,
    revision: commit,
    folder,
    fingerprint: await (commit ? rememberedFingerprint : fingerprintOf)(folder, shape),
    architecture,
    pooling,
    prefixes,
    fields: parseFields(config),
    classifies: parseClassifies(config),
    query: existsSync(join(folder, QUERY_FOLDER)) ? await openCheckpoint(join(folder, QUERY_FOLDER)) : undefined,
    parameters: async (gate, head) =>
      bisonParameters(
        name,
        await readModelFile(folder, 'model.safetensors', parseSafetensors),
        architecture,
        gate,
        head,
      ),
  };
}
