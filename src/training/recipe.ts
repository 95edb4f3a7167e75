import { z } from 'zod';
import { DECAYS, OPTIMIZERS } from './optimizer.js';

/** How towers are trained. The defaults depend on what is being trained, and are listed in docs/training.md. */
export interface Recipe {
  /** `softmax` is NCE; `sigmoid` is the paper's cross entropy, with a learned scale and bias. */
  loss: 'softmax' | 'sigmoid';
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
  /** Whether queries and documents go through one network or two, when both sides are trained. */
  towers: 'shared' | 'separate';
  seed: number;
}

export interface TrainingOptions extends Partial<Recipe> {
  /** The time allowed. Default: 15. */
  minutes?: number;
  /** What runs a step. `tensorflow` needs @tensorflow/tfjs-node-gpu. Default: `onnx`. */
  backend?: 'onnx' | 'tensorflow';
}

export const trainingOptions = z
  .strictObject({
    loss: z.enum(['softmax', 'sigmoid']),
    optimizer: z.enum(OPTIMIZERS),
    learningRate: z.number().positive(),
    warmUp: z.number().min(0).lt(1),
    decay: z.enum(DECAYS),
    weightDecay: z.number().min(0).max(1),
    clip: z.number().positive(),
    dropout: z.number().min(0).lt(1),
    batchSize: z.int().min(2).max(1024),
    epochs: z.number().positive(),
    towers: z.enum(['shared', 'separate']),
    seed: z.int(),
    minutes: z.number().positive(),
    backend: z.enum(['onnx', 'tensorflow']),
  })
  .partial();

export const DEFAULT_MINUTES = 15;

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
export function recipeFor(defaults: Recipe, options: Partial<Recipe>): Recipe {
  const names = Object.keys(defaults) as (keyof Recipe)[];
  return Object.fromEntries(names.map((name) => [name, options[name] ?? defaults[name]])) as unknown as Recipe;
}
