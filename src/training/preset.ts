import { gateName } from '../model/network.js';
import type { Model } from '../model/save.js';

const PAPER_LAYERS = 3;

/** A model's first layers, with every gate at one value. */
export function reshaped(
  model: Model,
  {
    gate,
    pooling = model.pooling,
    ...shape
  }: Partial<Model['architecture']> & { gate: number; pooling?: Model['pooling'] },
): Model {
  const architecture = { ...model.architecture, ...shape };
  const kept = [...model.parameters].filter(
    ([name]) => Number(/^encoder\.layer\.(\d+)/.exec(name)?.[1] ?? 0) < architecture.layers,
  );
  const parameters = new Map(kept.map(([name, { shape, data }]) => [name, { shape, data: data.slice() }]));
  for (let layer = 0; layer < architecture.layers; layer++) parameters.get(gateName(layer))?.data.fill(gate);
  return { ...model, architecture, pooling, parameters };
}

/** The paper's network: three layers, raw weights on every logit, and the first token's state as the vector. */
export function paperForm(model: Model): Model {
  return reshaped(model, {
    layers: Math.min(PAPER_LAYERS, model.architecture.layers),
    weighting: 'raw',
    pooling: 'cls',
    gate: 1,
  });
}
