import { z } from 'zod';
import { type Hardware, hardware } from '../runtime/devices.js';
import { DECAYS, OPTIMIZERS } from './optimizer.js';

/** How any network is trained. The defaults depend on what is being trained, and are listed in the docs. */
export interface Regimen {
  optimizer: (typeof OPTIMIZERS)[number];
  learningRate: number;
  /** The share of the run over which the learning rate rises from 0. */
  warmUp: number;
  decay: (typeof DECAYS)[number];
  weightDecay: number;
  /** The longest that a step's whole gradient may be. */
  clip: number;
  dropout: number;
  /** Queries in a step, on average. Memory does not grow with it, because gradients are cached. */
  batchSize: number;
  /** The most passes over the queries. Training ends sooner if time runs out. */
  epochs: number;
  seed: number;
}

/** How towers are trained to rank. */
export interface Recipe extends Regimen {
  /** `softmax` is NCE; `sigmoid` is the paper's cross entropy, with a learned scale and bias. */
  loss: 'softmax' | 'sigmoid';
  /** Whether queries and documents go through one network or two, when both sides are trained. */
  towers: 'shared' | 'separate';
}

/** A collection trains on the hardware that it was opened with, unless it is given here. */
export interface RegimenOptions extends Partial<Regimen>, Hardware {
  /** The time allowed. Default: 15. */
  minutes?: number;
  /** What runs a step. `tensorflow` needs @tensorflow/tfjs-node-gpu. Default: `onnx`. */
  backend?: 'onnx' | 'tensorflow';
}

export interface TrainingOptions extends RegimenOptions, Partial<Recipe> {}

export const regimenOptions = z
  .strictObject({
    optimizer: z.enum(OPTIMIZERS),
    learningRate: z.number().positive(),
    warmUp: z.number().min(0).lt(1),
    decay: z.enum(DECAYS),
    weightDecay: z.number().min(0).max(1),
    clip: z.number().positive(),
    dropout: z.number().min(0).lt(1),
    batchSize: z.int().min(2).max(1024),
    epochs: z.number().positive(),
    seed: z.int(),
    minutes: z.number().positive(),
    backend: z.enum(['onnx', 'tensorflow']),
    ...hardware,
  })
  .partial();

export const trainingOptions = regimenOptions.extend({
  loss: z.enum(['softmax', 'sigmoid']).optional(),
  towers: z.enum(['shared', 'separate']).optional(),
});

const DEFAULT_MINUTES = 15;

/** When a training that starts now must end, in milliseconds since 1970. */
export function deadlineOf({ minutes = DEFAULT_MINUTES }: RegimenOptions): number {
  return Date.now() + 60_000 * minutes;
}

/** A deadline that leaves time for what follows, but not so much that there is none to train in. */
export function leaving(deadline: number, milliseconds: number): number {
  return deadline - Math.min(milliseconds, (deadline - Date.now()) / 3);
}

export const BOTH_TOWERS: Recipe = {
  loss: 'softmax',
  optimizer: 'adamw',
  learningRate: 1e-4,
  warmUp: 0.1,
  decay: 'linear',
  weightDecay: 0.01,
  clip: 1,
  dropout: 0,
  batchSize: 32,
  epochs: 3,
  towers: 'shared',
  seed: 0,
};

export const QUERY_TOWER: Recipe = { ...BOTH_TOWERS, learningRate: 2e-4, batchSize: 128 };

export const TRIPLES: Recipe = { ...BOTH_TOWERS, learningRate: 5e-5, epochs: 1 };

/** A recipe with the user's changes. */
export function recipeFor<T extends Regimen>(defaults: T, options: Partial<T>): T {
  const names = Object.keys(defaults) as (keyof T)[];
  return Object.fromEntries(names.map((name) => [name, options[name] ?? defaults[name]])) as unknown as T;
}
