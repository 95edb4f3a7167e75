import { openCheckpoint } from '../../dist/src/model/checkpoint.js';
import { POOLING_POWER } from '../../dist/src/model/network.js';
import { loadModel } from '../../dist/src/model/save.js';
import { BOTH_TOWERS } from '../../dist/src/training/recipe.js';
import { tripleSet } from '../../dist/src/training/triple-set.js';
import { seeded } from './random.js';

/** A text of random pieces, segments and weights. */
export function randomFeatures(seed: number, length: number) {
  const random = seeded(seed);
  const list = (make) => Array.from({ length }, make);
  return {
    ids: list(() => 4 + Math.floor(random() * 200)),
    segments: list(() => Math.floor(random() * 6)),
    weights: list(() => random() * 2.5),
  };
}

/** A model in which the parameters that only BISON has are far from neutral. */
export async function busyModel(folder: string) {
  const model = await loadModel(await openCheckpoint(folder), 0);
  const random = seeded(5);
  model.parameters.set(POOLING_POWER, { shape: [1], data: new Float32Array(1) });
  for (const [name, { data }] of model.parameters) {
    if (/gate|segment|power/.test(name)) data.set(data.map(() => 0.1 + random() / 2));
  }
  return model;
}

export const TEXTS = {
  query: (n) => randomFeatures(n, 2 + (n % 4)),
  passage: (n) => randomFeatures(1000 + n, 5 + (n % 9)),
};

/** Query n wants passage n, and not one that nobody wants. */
export const rankingSet = (size: number) =>
  tripleSet(
    Array.from({ length: size }, (_, n) => [n, n, size + n]),
    TEXTS,
  );

export const RECIPE = { ...BOTH_TOWERS, learningRate: 3e-3, batchSize: 16, epochs: 3 };
