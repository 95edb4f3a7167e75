import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { openCheckpoint } from '../model/checkpoint.js';
import { PRETRAINING_FILE } from '../model/files.js';
import { MLM_HEAD } from '../model/heads.js';
import { WORD_EMBEDDINGS } from '../model/network.js';
import { filled, INITIAL_GATE } from '../model/parameters.js';
import { loadModel, type Model, saveModel } from '../model/save.js';
import { openEngine } from '../runtime/engine.js';
import type { Progress } from '../task.js';
import { learnTokenizer } from '../text/wordpiece.js';
import { forgotten } from '../training/initial.js';
import { reshaped } from '../training/preset.js';
import type { Channel } from '../training/process.js';
import { randomFor } from '../training/random.js';
import { recipeFor } from '../training/recipe.js';
import { loadGenerator } from './generator.js';
import type { PretrainJob, PretrainModelOptions, PretrainModelResult } from './pretrain.js';
import { PRETRAINING, pretrain } from './pretraining.js';
import { headPace } from './teach.js';

type Job = PretrainJob & Pick<PretrainModelOptions, 'fromScratch' | 'vocabulary'> & { model: string; folder: string };

/** Random weights can take a higher rate than pretrained ones, and need it. */
const SCRATCH_RATE = 5e-4;
const SAVING_MS = 1000;

/** A network of a model's shape that has learned nothing, with the model's vocabulary or a new one. */
async function fromScratch(model: Model, { texts, vocabulary, folder, options }: Job): Promise<Model> {
  const blank = { ...model, prefixes: { query: '', document: '' }, fields: [] };
  if (vocabulary) {
    const { json, pieces } = learnTokenizer(texts, vocabulary);
    await writeFile(join(folder, 'tokenizer.json'), JSON.stringify(json));
    blank.parameters.set(WORD_EMBEDDINGS, filled([pieces, model.architecture.hidden], 0));
    blank.folder = folder;
  }
  return { ...blank, parameters: forgotten(blank.parameters, randomFor('scratch', options.seed ?? 0)) };
}

/** Pre-trains a model of its own, and writes it into the job's folder. */
export default async function pretrainInto(
  job: Job,
  { signal, emit }: Channel<Progress>,
): Promise<PretrainModelResult> {
  const { texts, objective, typos = 0, steps, layers, folder, options } = job;
  const opened = await openCheckpoint(job.model);
  const checkpoint = opened.query ?? opened;
  let start = await loadModel(checkpoint, INITIAL_GATE, job.fromScratch ? [] : MLM_HEAD);
  if (layers) start = reshaped(start, { layers, gate: INITIAL_GATE });
  if (job.fromScratch) start = await fromScratch(start, job);

  const generator = job.generator === undefined ? undefined : await openCheckpoint(job.generator);
  const plan = {
    ...recipeFor({ ...PRETRAINING, ...(job.fromScratch && { learningRate: SCRATCH_RATE }) }, options),
    ...(job.fromScratch && {
      pace: (name: string) => Number(/(word|position)_embeddings/.test(name) || headPace(name) > 0),
    }),
    generator: generator && (await loadGenerator(generator, start)),
    deadline: job.deadline - SAVING_MS,
    objective,
    typos,
    steps,
  };
  const origin = [checkpoint.fingerprint, generator?.fingerprint, layers, job.fromScratch, job.vocabulary];
  const { model, stages } = await pretrain(start, texts, plan, {
    engine: await openEngine(options),
    folder,
    origin,
    signal,
    onProgress: emit,
  });
  await saveModel(folder, model);
  await writeFile(join(folder, PRETRAINING_FILE), JSON.stringify(stages), { flush: true });
  return { input: job.input, stages };
}
