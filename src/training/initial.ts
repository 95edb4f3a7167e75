import { filled, type Parameters } from '../model/parameters.js';
import type { Tensor } from '../model/safetensors.js';
import type { Random } from './random.js';

/** BERT's standard deviation. */
const SPREAD = 0.02;

function noise(shape: number[], random: Random): Tensor {
  return { shape, data: filled(shape, 0).data.map(() => (2 * random() - 1) * Math.sqrt(3) * SPREAD) };
}

/** A linear layer that has learned nothing. */
export function newLinear(name: string, outputs: number, inputs: number, random: Random): [string, Tensor][] {
  return [
    [`${name}.weight`, noise([outputs, inputs], random)],
    [`${name}.bias`, filled([outputs], 0)],
  ];
}

export function newLayerNorm(name: string, width: number): [string, Tensor][] {
  return [
    [`${name}.weight`, filled([width], 1)],
    [`${name}.bias`, filled([width], 0)],
  ];
}

/** A network of the same shape that has learned nothing. Gates keep their values. */
export function forgotten(parameters: Parameters, random: Random): Parameters {
  const anew = (name: string, { shape, data }: Tensor): Tensor => {
    if (name.endsWith('.gate')) return { shape, data };
    if (shape.length > 1 && !name.includes('segment')) return noise(shape, random);
    return filled(shape, name.endsWith('LayerNorm.weight') ? 1 : 0);
  };
  return new Map([...parameters].map(([name, tensor]) => [name, anew(name, tensor)]));
}
