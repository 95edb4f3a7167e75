import { BisonError } from '../../index/errors.js';
import { CLASSIFIER, MLM_DECODER, MLM_DENSE, MLM_HEAD, MLM_NORM } from '../model/heads.js';
import { WORD_EMBEDDINGS } from '../model/network.js';
import { filled, type Parameters } from '../model/parameters.js';
import type { Tensor } from '../model/safetensors.js';
import type { Model } from '../model/save.js';
import { loadFeaturizer } from '../runtime/tower.js';
import { newLayerNorm, newLinear } from '../training/initial.js';
import type { LoopOptions, LoopResult } from '../training/loop.js';
import { randomFor } from '../training/random.js';
import type { Regimen } from '../training/recipe.js';
import { Generator } from './generator.js';
import { type Anchor, anchored, detectionCourse, type Material, maskedCourse } from './objectives.js';
import type { Objective, Stage } from './pretrain.js';
import { type Classroom, teach } from './teach.js';

/** The paper's, but for its batch of 1,024. */
export const PRETRAINING: Regimen = {
  optimizer: 'radam',
  learningRate: 1e-4,
  warmUp: 0.05,
  decay: 'cosine',
  weightDecay: 0.01,
  clip: 1,
  dropout: 0.1,
  batchSize: 128,
  epochs: 5,
  seed: 0,
};

export interface Plan extends Regimen, Partial<Pick<LoopOptions, 'steps' | 'pace'>> {
  deadline: number;
  objective: Objective;
  typos: number;
  /** Without one, stage one trains it. */
  generator?: Model;
  /** Keeps the result a retrieval tower. */
  anchor?: Anchor;
}

/** The share of the time that stage one may take. An anchored tower does not start from it, so it gets less there. */
const FIRST_STAGE = { plain: 0.5, anchored: 0.3 };
/** The pieces of this many queries give a new head its first guess. */
const COUNTED = 100_000;

/** A copy of a model's parameters, less any head's. */
const encoderOf = ({ parameters }: Model): Parameters =>
  structuredClone(
    new Map([...parameters].filter(([name]) => !name.startsWith(MLM_DECODER) && !name.startsWith(CLASSIFIER))),
  );

/** A copy with a masked language model's head. A new head starts by guessing each piece as often as the log has it. */
function withMlmHead(model: Model, { texts, featurizer }: Material, seed: number): Model {
  const parameters = structuredClone(model.parameters);
  if (MLM_HEAD.every((name) => parameters.has(name))) return { ...model, parameters };
  const [vocabulary, hidden] = (parameters.get(WORD_EMBEDDINGS) as Tensor).shape;
  const bias = filled([vocabulary], 0.01);
  for (const text of texts.slice(0, COUNTED))
    for (const piece of featurizer.tokenizer.pieces(text).ids) bias.data[piece]++;
  const head = [...newLinear(MLM_DENSE, hidden, hidden, randomFor('head', seed)), ...newLayerNorm(MLM_NORM, hidden)];
  return {
    ...model,
    parameters: new Map([...parameters, ...head, [`${MLM_DECODER}.bias`, { ...bias, data: bias.data.map(Math.log) }]]),
  };
}

export const stageOf = (objective: Stage['objective'], { steps, loss, seconds }: LoopResult): Stage => ({
  objective,
  steps,
  loss,
  seconds,
});

/** The paper's two stages, or for `mlm` the first alone. The model that is given does not change. */
export async function pretrain(
  start: Model,
  texts: string[],
  plan: Plan,
  room: Classroom,
): Promise<{ model: Model; stages: Stage[] }> {
  const { objective, generator: given, anchor, typos, ...regimen } = plan;
  const material = { texts, typos, featurizer: await loadFeaturizer(start) };
  if (material.featurizer.tokenizer.mask === undefined) {
    throw new BisonError('MODEL_UNSUPPORTED', 'pretrain: the model has no [MASK] token. Start from one that has.');
  }
  const stages: Stage[] = [];
  const classroom = { ...room, origin: [...room.origin, objective, typos, ...texts] };

  let mlm = given;
  if (!mlm) {
    mlm = withMlmHead(start, material, regimen.seed);
    const alone = objective === 'mlm';
    const course = alone && anchor ? anchored(maskedCourse(material, false), mlm, anchor) : maskedCourse(material);
    const share = alone ? 1 : FIRST_STAGE[anchor ? 'anchored' : 'plain'];
    const deadline = Date.now() + share * (regimen.deadline - Date.now());
    stages.push(stageOf('mlm', await teach('mlm', mlm, course, { ...regimen, deadline }, classroom)));
  }
  if (objective === 'mlm') return { model: anchor ? { ...mlm, parameters: encoderOf(mlm) } : mlm, stages };

  const encoder = encoderOf(given || anchor ? start : mlm);
  const head = newLinear(CLASSIFIER, 1, start.architecture.hidden, randomFor('detector', regimen.seed));
  const discriminator = { ...start, parameters: new Map([...encoder, ...head]) };
  const generator = new Generator(room.engine, mlm, await loadFeaturizer(mlm));
  const detection = detectionCourse(material, objective, generator);
  const course = anchor ? anchored(detection, start, anchor) : detection;
  stages.push(
    stageOf(
      objective,
      await teach(objective, discriminator, course, regimen, classroom).finally(() => generator.release()),
    ),
  );
  return { model: { ...start, parameters: encoder }, stages };
}
