import { filled, type Parameters } from '../model/parameters.js';
import type { Tensor } from '../model/safetensors.js';

export const OPTIMIZERS = ['adamw', 'radam'] as const;
export const DECAYS = ['linear', 'cosine'] as const;

const BETA1 = 0.9;
const BETA2 = 0.999;
const EPSILON = 1e-8;

export interface Schedule {
  learningRate: number;
  /** The share of the run over which the rate rises from 0. */
  warmUp: number;
  decay: (typeof DECAYS)[number];
}

/** The learning rate when this share of the run is done. */
export function rateAt(progress: number, { learningRate, warmUp, decay }: Schedule): number {
  if (progress < warmUp) return (learningRate * progress) / warmUp;
  const along = Math.min(1, (progress - warmUp) / (1 - warmUp));
  return learningRate * (decay === 'linear' ? 1 - along : (1 + Math.cos(Math.PI * along)) / 2);
}

export function norm(gradients: Iterable<Float32Array>): number {
  let squares = 0;
  for (const gradient of gradients) for (let i = 0; i < gradient.length; i++) squares += gradient[i] * gradient[i];
  return Math.sqrt(squares);
}

/** How far RAdam trusts the second moment at a step, or undefined while it is too young (Liu et al., 2020). */
function rectification(step: number): number | undefined {
  const limit = 2 / (1 - BETA2) - 1;
  const length = limit - (2 * step * BETA2 ** step) / (1 - BETA2 ** step);
  if (length <= 5) return undefined;
  return Math.sqrt(((length - 4) * (length - 2) * limit) / ((limit - 4) * (limit - 2) * length));
}

/**
 * AdamW (Loshchilov and Hutter, 2019) or RAdam, which TF.js lacks. One loop does in a single pass over the weights
 * what tensor operations would do in a dozen.
 */
export class Optimizer {
  /** The running mean and mean square of each gradient, as a checkpoint stores them. */
  readonly moments: Parameters = new Map();

  constructor(
    private readonly kind: (typeof OPTIMIZERS)[number],
    private readonly weightDecay: number,
  ) {}

  /** Moves one parameter, in place. `step` counts from 1, and `clip` scales the gradient. */
  update(
    name: string,
    parameter: Tensor,
    gradient: Float32Array,
    at: { step: number; rate: number; clip: number },
  ): void {
    const { step, rate, clip } = at;
    const [mean, square] = ['mean', 'square'].map((moment) => this.moment(`${moment}:${name}`, parameter));
    const trust = this.kind === 'radam' ? rectification(step) : 1;
    const size = (rate * (trust ?? 1)) / (1 - BETA1 ** step);
    const [spread, floor] = trust === undefined ? [0, 1] : [1 / (1 - BETA2 ** step), EPSILON];
    // Biases, norms and gates are not decayed.
    const kept = 1 - (parameter.shape.length > 1 ? rate * this.weightDecay : 0);
    const { data } = parameter;
    for (let i = 0; i < data.length; i++) {
      const g = gradient[i] * clip;
      const m = BETA1 * mean[i] + (1 - BETA1) * g;
      const v = BETA2 * square[i] + (1 - BETA2) * g * g;
      mean[i] = m;
      square[i] = v;
      data[i] = data[i] * kept - (size * m) / (Math.sqrt(v * spread) + floor);
    }
  }

  private moment(name: string, { shape }: Tensor): Float32Array {
    return this.moments.getOrInsertComputed(name, () => filled(shape, 0)).data;
  }
}
