import { z } from 'zod';
import { BisonError } from '../../index/errors.js';
import { unlessAborted } from '../../index/pace.js';
import type { LoggedQuery } from '../formats/query-log.js';
import { BASE_MODEL, openCheckpoint } from '../model/checkpoint.js';
import { iterable, type Many, parseOptions } from '../options.js';
import { downloadOptions, type TaskOptions, taskOptions } from '../task.js';
import { runInto } from '../training/process.js';
import { deadlineOf, type RegimenOptions, regimenOptions } from '../training/recipe.js';
import { gatherLog, type LogIntake } from './log.js';

export const OBJECTIVES = ['etc', 'mlm', 'electra'] as const;
export type Objective = (typeof OBJECTIVES)[number];

export interface PretrainOptions extends RegimenOptions, TaskOptions {
  queries: Many<string | LoggedQuery>;
  /** Default: `etc`. */
  objective?: Objective;
  /** A masked language model with the same vocabulary, by name or folder. Default: one is trained on the queries first. */
  generator?: string;
  /** The share of the queries that are also misspelt. */
  typos?: number;
  /** Keep only this many layers. A collection's tower is then distilled, in place of `objective`. */
  layers?: number;
  /** The most steps in each stage. */
  steps?: number;
}

export interface PretrainModelOptions extends PretrainOptions {
  /** A new or empty folder for the model. */
  out: string;
  /** The model to start from. Default: the base model. */
  model?: string;
  /** Take only that model's shape and vocabulary, and start from random weights. */
  fromScratch?: boolean;
  /** From scratch: first learn a WordPiece vocabulary of this many pieces from the queries. */
  vocabulary?: number;
}

export interface Stage {
  objective: Objective | 'distillation';
  steps: number;
  /** Over the last steps. */
  loss: number;
  seconds: number;
}

export interface PretrainModelResult {
  input: LogIntake;
  stages: Stage[];
}

export interface PretrainJob extends Pick<PretrainOptions, 'generator' | 'typos' | 'layers' | 'steps'> {
  texts: string[];
  input: LogIntake;
  objective: Objective;
  options: RegimenOptions;
  deadline: number;
}

export const pretrainOptions = regimenOptions.extend({
  ...taskOptions.shape,
  queries: iterable,
  objective: z.enum(OBJECTIVES).optional(),
  generator: z.string().min(1).optional(),
  typos: z.number().min(0).max(1).optional(),
  layers: z.int().positive().optional(),
  steps: z.int().positive().optional(),
});

const modelOptions = pretrainOptions.extend({
  out: z.string().min(1),
  model: z.string().min(1).default(BASE_MODEL),
  fromScratch: z.boolean().optional(),
  vocabulary: z.int().min(100).max(500_000).optional(),
});

/** Reads the log and fetches the generator, so that the job needs neither the caller's iterable nor a network. */
export async function preparePretraining(given: PretrainOptions): Promise<PretrainJob> {
  const { objective = 'etc', typos, layers, steps } = given;
  if (objective === 'mlm' && (given.generator || typos)) {
    throw new BisonError(
      'BAD_OPTION',
      'pretrain: the mlm objective has no generator and no typos. Choose etc or electra.',
    );
  }
  const options = regimenOptions.strip().parse(given);
  const deadline = deadlineOf(options);
  const log = await unlessAborted(gatherLog(given.queries, given), given.signal);
  const generator = given.generator && (await openCheckpoint(given.generator, downloadOptions(given))).name;
  return { ...log, objective, generator, typos, layers, steps, options, deadline };
}

export function checkDepth(layers: number | undefined, depth: number): void {
  if (layers && layers > depth)
    throw new BisonError('BAD_OPTION', `pretrain: the model has only ${depth} layers. Ask for fewer.`);
}

/** Pre-trains an encoder for `finetune` on a query log, and saves it. If it is stopped, the same call again resumes. */
export async function pretrainModel(given: PretrainModelOptions): Promise<PretrainModelResult> {
  const { out, model, fromScratch, vocabulary, layers } = parseOptions('pretrain', modelOptions, given);
  if (vocabulary && !fromScratch) {
    throw new BisonError(
      'BAD_OPTION',
      'pretrain: pretrained weights are of no use with a new vocabulary. Start from scratch too.',
    );
  }
  return runInto(out, new URL('./pretrain-job.js', import.meta.url), given, async () => {
    const job = await preparePretraining(given);
    const { name, architecture } = await openCheckpoint(model, downloadOptions(given));
    checkDepth(layers, architecture.layers);
    return { ...job, model: name, fromScratch, vocabulary };
  });
}
