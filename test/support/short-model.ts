import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BASE_MODEL, openCheckpoint } from '../../dist/src/model/checkpoint.js';
import { formatSafetensors, parseSafetensors } from '../../dist/src/model/safetensors.js';
import { freshPath } from './helpers.js';

/** The base model with only its first positions. Its passages are that short, so a real corpus is quick to encode. */
export async function shortModel(positions: number) {
  const folder = freshPath();
  cpSync((await openCheckpoint(BASE_MODEL)).folder, folder, { recursive: true });
  const rewrite = (file: string, change) => writeFileSync(join(folder, file), change(readFileSync(join(folder, file))));
  rewrite('config.json', (text) => JSON.stringify({ ...JSON.parse(text), max_position_embeddings: positions }));
  rewrite('model.safetensors', (bytes) => {
    const [tensors, name] = [parseSafetensors(bytes), 'embeddings.position_embeddings.weight'];
    const { shape, data } = tensors.get(name);
    tensors.set(name, { shape: [positions, shape[1]], data: data.slice(0, positions * shape[1]) });
    return Buffer.concat(formatSafetensors(tensors));
  });
  return folder;
}
