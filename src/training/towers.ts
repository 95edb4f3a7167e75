import { POOLING_POWER } from '../model/network.js';
import { filled, type Parameters } from '../model/parameters.js';
import type { Model } from '../model/save.js';
import type { Engine } from '../runtime/engine.js';
import { BIAS, Contrastive, LOG_SCALE } from './contrastive.js';
import { type LoopOptions, type LoopResult, optimize } from './loop.js';
import type { MeasuredSet } from './measured.js';
import type { Recipe } from './recipe.js';
import { PackedTowers, type Side, type TowerSpec } from './siamese.js';

const INITIAL_SCALE = 20;
/** The sigmoid starts out even at this cosine. */
const INITIAL_THRESHOLD = 0.5;

/** A handful of numbers that each steer a whole head or text must move much further than a weight does. */
const STEERING = 30;

export function paceOf(name: string): number {
  // Most pieces occur in no query of a log, and their embeddings would no longer match those that had moved.
  if (/(word|position|token_type)_embeddings/.test(name)) return 0;
  return /(\.gate|^loss\..*|pooler\.power)$/.test(name) ? STEERING : 1;
}

/** The parameters that a ranking loss adds to those of the towers. */
export function lossParameters({ loss }: Pick<Recipe, 'loss'>): Parameters {
  const parameters = new Map([[LOG_SCALE, filled([1], Math.log(INITIAL_SCALE))]]);
  return loss === 'sigmoid' ? parameters.set(BIAS, filled([1], -INITIAL_THRESHOLD)) : parameters;
}

export type TowerOptions = Recipe & Partial<LoopOptions>;

/**
 * Trains towers to rank, in place. Without a document tower the set must give fixed vectors, and if the two towers are
 * one object they are shared.
 */
export function trainTowers(
  engine: Engine,
  { queries, documents }: { queries: Model; documents?: Model },
  set: MeasuredSet,
  options: TowerOptions,
): Promise<LoopResult> {
  const sides: [Model, Side[]][] =
    queries === documents
      ? [[queries, ['queries', 'documents']]]
      : [[queries, ['queries']], ...(documents ? [[documents, ['documents']] as [Model, Side[]]] : [])];
  const parameters = lossParameters(options);
  const specs = sides.map(([model, sides]): TowerSpec => {
    const prefix = `${sides[0]}/`;
    if (model.pooling === 'mean' && !model.parameters.has(POOLING_POWER))
      model.parameters.set(POOLING_POWER, filled([1], 0));
    for (const [name, tensor] of model.parameters) parameters.set(prefix + name, tensor);
    return { ...model, prefix, sides };
  });
  // The paper has no gates: its weights act in full.
  const pace = (name: string) =>
    queries.architecture.weighting === 'raw' && name.endsWith('.gate') ? 0 : paceOf(name);
  const batchSize = Math.min(options.batchSize, set.size);
  const towers = new PackedTowers(specs, set.loads, { ...options, chunkTokens: engine.chunkTokens, batchSize });
  return optimize(engine, parameters, new Contrastive(set, towers, options.loss), { pace, ...options });
}
