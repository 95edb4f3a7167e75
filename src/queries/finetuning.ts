import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Examples } from '../formats/examples.js';
import { type Checkpoint, openCheckpoint } from '../model/checkpoint.js';
import { HEAD_FILE } from '../model/files.js';
import { CLASSIFIER } from '../model/heads.js';
import { POOLING_POWER } from '../model/network.js';
import { INITIAL_GATE } from '../model/parameters.js';
import { loadModel, saveModel } from '../model/save.js';
import { openEngine } from '../runtime/engine.js';
import { loadFeaturizer } from '../runtime/tower.js';
import type { Progress } from '../task.js';
import type { Dictionary } from '../text/spelling/word-list.js';
import type { Task } from '../text/tasks.js';
import { newLinear } from '../training/initial.js';
import type { Channel } from '../training/process.js';
import { randomFor, sample } from '../training/random.js';
import { leaving, type Regimen, type RegimenOptions, recipeFor } from '../training/recipe.js';
import { COURSES } from './courses.js';
import type { HeadSpec } from './head.js';
import { loadInterpreter } from './interpreter.js';
import { type Scores, score } from './scoring.js';
import type { Speller } from './speller.js';
import { spellingCases } from './spelling-pairs.js';
import { teach } from './teach.js';

export interface Finetuning<T extends Task = Task> {
  task: T;
  train: Examples[T][];
  dev: Examples[T][];
  model?: string;
  /** Where checkpoints go. */
  folder: string;
  options: RegimenOptions;
  deadline: number;
}

export interface FinetuneResult<T extends Task = Task> {
  task: T;
  examples: { train: number; dev: number };
  steps: number;
  /** The share of the epochs that there was time for. */
  done: number;
  /** On the `dev` examples, by the int8 model that was saved. Absent if there were none. */
  scores?: Scores[T];
}

const REGIMEN: Regimen = {
  optimizer: 'adamw',
  learningRate: 2e-4,
  warmUp: 0.1,
  decay: 'linear',
  weightDecay: 0,
  clip: 1,
  dropout: 0.1,
  batchSize: 64,
  epochs: 0,
  seed: 0,
};
const EPOCHS: Record<Task, number> = { ner: 6, intent: 4, spelling: 4 };
/** Few examples get smaller batches and more epochs, so that a run has this many steps. */
const FEWEST_STEPS = 120;
const SMALLEST_BATCH = 16;
/** More than this take longer to score than they are worth. */
const JUDGED = 5000;
/** What saving and loading a model take, and what scoring one example does, in milliseconds. */
const [SAVING_MS, SCORING_MS] = [4000, 3];
/** The share of right queries that a spelling head may change, among those that it is scored on. */
const FALSE_ALARMS = 0.01;

function regimenFor({ task, train, options }: Finetuning): Regimen {
  const fitting = Math.round((train.length * EPOCHS[task]) / FEWEST_STEPS);
  const batchSize = Math.min(
    train.length,
    options.batchSize ?? Math.max(SMALLEST_BATCH, Math.min(REGIMEN.batchSize, fitting)),
  );
  const epochs = Math.max(EPOCHS[task], (FEWEST_STEPS * batchSize) / train.length);
  return recipeFor({ ...REGIMEN, batchSize, epochs }, options);
}

/** Even odds, or longer ones if those would change too many right queries. */
async function thresholdFor(speller: Speller, right: string[], words?: Dictionary): Promise<number> {
  const scores: number[] = [];
  for (const text of right) scores.push((await speller.propose(text, words))[0]?.score ?? 0);
  return Math.max(0, scores.sort((a, b) => b - a)[Math.floor(FALSE_ALARMS * scores.length)] ?? 0);
}

/** Trains a head and the encoder below it, and writes them into `out`. `words` are a collection's. */
export async function finetune<T extends Task>(
  job: Finetuning<T>,
  { start, out, words }: { start: Checkpoint; out: string; words?: Dictionary },
  { signal, emit }: Channel<Progress>,
): Promise<FinetuneResult<T>> {
  const { task, train, folder, options } = job;
  const dev = sample(job.dev, JUDGED, randomFor('dev'));
  const regimen = regimenFor(job);
  const model = await loadModel(start.query ?? start, INITIAL_GATE);
  const { course, spec, outputs, extra = [] } = COURSES[task](train, await loadFeaturizer(model), model);
  const classifier = newLinear(CLASSIFIER, outputs, model.architecture.hidden, randomFor('head', regimen.seed));
  model.parameters = new Map([...model.parameters, ...classifier, ...extra]);
  model.parameters.delete(POOLING_POWER);

  const room = {
    engine: await openEngine(options),
    folder,
    origin: [start.fingerprint, ...train],
    signal,
    onProgress: emit,
  };
  const deadline = leaving(job.deadline, SAVING_MS + SCORING_MS * dev.length);
  const { steps, examples } = await teach(task, model, course, { ...regimen, deadline }, room);
  await saveModel(out, model);

  const describe = (described: HeadSpec) => writeFile(join(out, HEAD_FILE), JSON.stringify(described), { flush: true });
  await describe(spec);
  const interpreter = await loadInterpreter(await openCheckpoint(out), false);
  const { speller } = interpreter;
  if (speller && spec.task === 'spelling') {
    speller.threshold = await thresholdFor(speller, spellingCases(dev).right, words);
    await describe({ ...spec, threshold: speller.threshold });
  }
  const scores = dev.length > 0 ? await score(task, dev, (text) => interpreter.understand(text, words)) : undefined;
  return {
    task,
    examples: { train: train.length, dev: dev.length },
    steps,
    done: Math.min(1, examples / (regimen.epochs * train.length)),
    scores,
  };
}

/** The job that makes a model of its own. */
export default async function finetuneInto(job: Finetuning & { model: string }, channel: Channel<Progress>) {
  return finetune(job, { start: await openCheckpoint(job.model), out: job.folder }, channel);
}
