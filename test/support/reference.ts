import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { openCheckpoint } from '../../dist/src/model/checkpoint.js';
import { Tower } from '../../dist/src/runtime/tower.js';
import { cosine, project } from './helpers.js';

/** Token ids from `tokenizers` and vectors from `sentence-transformers`: see test/reference/generate.py. */
export const reference = JSON.parse(readFileSync(project('test/fixtures/reference.json'), 'utf8'));

export const plainQuery = (tower, text: string) => tower.featurizer.query({ text, tokens: [] }, new Map())[0];

export async function expectReference(
  model: string,
  expected: { ids: number[][]; vectors: number[][] },
  precision = 'fp32',
) {
  const tower = await Tower.load(await openCheckpoint(model), { precision, gate: 0 });
  const features = reference.texts.map((text) => plainQuery(tower, text));
  expect(features.map(({ ids }) => ids)).toEqual(expected.ids);
  const vectors = await tower.encode(features.slice(0, expected.vectors.length));
  for (const [i, vector] of vectors.entries()) {
    expect(cosine(vector, expected.vectors[i])).toBeGreaterThan(precision === 'fp32' ? 0.9999 : 0.99);
  }
  await tower.close();
}
