import { Schema } from '../../src/collection/schema.js';
import { DEFAULT_SETTINGS } from '../../src/collection/settings.js';
import { BASE_MODEL, openCheckpoint } from '../../src/model/checkpoint.js';
import { POOLING_POWER } from '../../src/model/network.js';
import { filled } from '../../src/model/parameters.js';
import { loadModel } from '../../src/model/save.js';
import { openEngine } from '../../src/runtime/engine.js';
import { loadFeaturizer, Tower } from '../../src/runtime/tower.js';
import type { Features } from '../../src/text/features.js';
import { Contrastive } from '../../src/training/contrastive.js';
import { exactNdcg } from '../../src/training/exact.js';
import { optimize } from '../../src/training/loop.js';
import type { MeasuredSet } from '../../src/training/measured.js';
import { reshaped } from '../../src/training/preset.js';
import { BOTH_TOWERS, type Recipe } from '../../src/training/recipe.js';
import { lossParameters, paceOf, trainTowers } from '../../src/training/towers.js';
import { tripleSet } from '../../src/training/triple-set.js';
import { CDssm, letterTrigrams } from './c-dssm.js';
import { type Ablation, type Inputs, inputsFor } from './inputs.js';
import { drawTriples, type Task } from './task.js';

/** One network, and how it is trained. */
export interface Form {
  layers: number;
  pooling: 'mean' | 'cls';
  weighting: 'multiply' | 'add' | 'raw';
  /** Where the gates start. */
  gate: number;
  /** What the learning rate is multiplied by for the gates and for pooling. 0 holds them still. */
  steering: number;
  /** Where weighted pooling starts. */
  power?: number;
  /** Bring the weights in gradually, over the first half of the run. */
  ramp?: boolean;
  ablation?: Ablation;
  loss?: Recipe['loss'];
  tokens: number;
  steps: number;
}

export type Contender = Form | { steps: number; cDssm: true };

const BATCH = 32;

function setOf(
  task: Task,
  { query, documents }: Inputs,
  steps: number,
  seed: number,
  ease = (text: Features) => text,
): Promise<MeasuredSet> {
  const features = {
    query: (n: number) => ease(query(task.training.queries[n])),
    passage: (n: number) => ease(documents[n]),
  };
  return tripleSet(drawTriples(task, steps * BATCH, seed), features, new Map(task.training.gains.entries()));
}

async function bisonTrial(task: Task, form: Form, seed: number): Promise<number[]> {
  const { layers, pooling, weighting, gate, steps, loss = 'softmax' } = form;
  const model = reshaped(await loadModel(await openCheckpoint(BASE_MODEL), gate), { layers, pooling, weighting, gate });
  if (form.power) model.parameters.set(POOLING_POWER, filled([1], form.power));
  const inputs = inputsFor(task, await loadFeaturizer(model), form.tokens, form.ablation);
  let strength = 0;
  const ease = (text: Features) => ({ ...text, weights: text.weights.map((weight) => 1 + strength * (weight - 1)) });
  const set = await setOf(task, inputs, steps, seed, form.ramp ? ease : undefined);
  await trainTowers(await openEngine({ threads: 1 }), { queries: model, documents: model }, set, {
    ...BOTH_TOWERS,
    batchSize: BATCH,
    epochs: 1,
    loss,
    seed,
    pace: (name) => (/gate|power/.test(name) ? form.steering : paceOf(name)),
    onProgress: ({ done }) => {
      strength = Math.min(1, done / 50);
    },
  });
  const tower = await Tower.of(model);
  const queries = await tower.encodeAll(task.judged.queries.map(inputs.query), 1);
  return exactNdcg(queries, await tower.encodeAll(inputs.documents, 1), task.judged.gains);
}

async function cDssmTrial(task: Task, steps: number, seed: number): Promise<number[]> {
  const schema = new Schema(DEFAULT_SETTINGS);
  const documents = task.documents.map((document) =>
    letterTrigrams(
      schema
        .analyze(document)
        .map(({ text }) => text)
        .join(' '),
    ),
  );
  const network = new CDssm(BATCH, seed);
  const engine = await openEngine({ threads: 1 });
  const objective = new Contrastive(
    await setOf(task, { query: letterTrigrams, documents }, steps, seed),
    network,
    'softmax',
  );
  const options = { ...BOTH_TOWERS, learningRate: 3e-3, epochs: 1, seed, pace: () => 1 };
  await optimize(engine, new Map([...network.parameters, ...lossParameters(options)]), objective, options);
  const queries = await network.vectors(engine, 'queries', task.judged.queries.map(letterTrigrams));
  return exactNdcg(queries, await network.vectors(engine, 'documents', documents), task.judged.gains);
}

/** Trains a contender, and gives each judged query's semantic nDCG@10. It is a job, so that each core can run one. */
export default function trial({
  task,
  contender,
  seed,
}: {
  task: Task;
  contender: Contender;
  seed: number;
}): Promise<number[]> {
  return 'cDssm' in contender ? cDssmTrial(task, contender.steps, seed) : bisonTrial(task, contender, seed);
}
