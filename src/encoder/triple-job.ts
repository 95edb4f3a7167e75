import { join } from 'node:path';
import { BisonError } from '../../index/errors.js';
import { saveTowers, takeLexicon } from '../collection/lexicon.js';
import { Schema } from '../collection/schema.js';
import { DEFAULT_SETTINGS } from '../collection/settings.js';
import { mean } from '../metrics/arithmetic.js';
import { openCheckpoint } from '../model/checkpoint.js';
import { INITIAL_GATE } from '../model/parameters.js';
import { loadModel, type Model } from '../model/save.js';
import { openEngine } from '../runtime/engine.js';
import { loadFeaturizer, Tower } from '../runtime/tower.js';
import type { Progress } from '../task.js';
import { exactNdcg } from '../training/exact.js';
import { sliceOf } from '../training/held-out.js';
import { paperForm } from '../training/preset.js';
import { type Channel, RUN_FILE } from '../training/process.js';
import { type Recipe, recipeFor, TRIPLES, type TrainingOptions } from '../training/recipe.js';
import { runKey } from '../training/resume.js';
import { trainTowers } from '../training/towers.js';
import { type NumberedTriple, positivesOf, tripleSet } from '../training/triple-set.js';
import { Reading } from './reading.js';
import type { TrainModelResult } from './train-model.js';

export interface TripleJob {
  triples: NumberedTriple[];
  queries: string[];
  /** Documents, as JSON. */
  passages: string[];
  input: TrainModelResult['input'];
  model: string;
  folder: string;
  options: TrainingOptions & { preset?: 'paper' };
  deadline: number;
}

/** More held-out triples than this take longer to encode than they are worth. */
const JUDGED_TRIPLES = 1000;
const SAVING_MS = 2000;

type Pair = { queries: Model; documents: Model };

async function startingTowers({ model, options }: TripleJob, towers: 'shared' | 'separate'): Promise<Pair> {
  const checkpoint = await openCheckpoint(model);
  const load = async (from = checkpoint) => {
    const loaded = await loadModel(from, INITIAL_GATE);
    return options.preset ? paperForm(loaded) : loaded;
  };
  const documents = await load();
  return { documents, queries: towers === 'shared' ? documents : await load(checkpoint.query) };
}

/** Trains on triples, and writes the model into the job's folder. */
export default async function trainOnTriples(
  job: TripleJob,
  { signal, emit }: Channel<Progress>,
): Promise<TrainModelResult> {
  const { queries, passages, folder, options, deadline } = job;
  const heldOut = queries.map((text) => sliceOf(text) === 'choosing');
  const lessons = job.triples.filter(([query]) => !heldOut[query]);
  const judged = job.triples.filter(([query]) => heldOut[query]).slice(0, JUDGED_TRIPLES);
  if (lessons.length < 2 || judged.length === 0) {
    throw new BisonError(
      'BAD_OPTION',
      `train: ${queries.length} distinct queries are too little data to train on and judge by. Give a hundred or more.`,
    );
  }
  const engine = await openEngine(options);
  const recipe = recipeFor<Recipe>({ ...TRIPLES, ...(options.preset && { loss: 'sigmoid' }) }, options);
  const towers = await startingTowers(job, recipe.towers);
  const schema = new Schema(DEFAULT_SETTINGS);
  schema.register(towers.documents.fields, 'the model');
  const lexicon = await takeLexicon(passages, schema, signal);
  towers.documents.fields = schema.settings.searched;
  const reading = new Reading(await loadFeaturizer(towers.documents), lexicon, schema.settings.searched, 1);
  const features = {
    query: (n: number) => reading.query(queries[n])[0],
    passage: (n: number) => reading.document(JSON.parse(passages[n]))[0],
  };

  async function judge(): Promise<number> {
    const pool = [...new Set(judged.flatMap(([, ...both]) => both))];
    const gains = positivesOf(judged.map(([query, positive]) => [query, pool.indexOf(positive), 0]));
    const encode = async (model: Model, texts: ReturnType<typeof features.query>[]) =>
      (await Tower.of(model, 'int8', options.device)).encodeAll(texts, options.threads);
    const asked = await encode(towers.queries, [...gains.keys()].map(features.query));
    return mean(exactNdcg(asked, await encode(towers.documents, pool.map(features.passage)), [...gains.values()]));
  }

  const began = Date.now();
  const before = await judge();
  const seconds = (deadline - Date.now() - (Date.now() - began) - SAVING_MS) / 1000;
  const key = runKey([job.model, options.preset, recipe, job.triples, ...queries, ...passages]);
  const checkpoint = { file: join(folder, RUN_FILE), key };
  const { steps } = await trainTowers(engine, towers, await tripleSet(lessons, features), {
    ...recipe,
    seconds,
    checkpoint,
    signal,
    onProgress: emit,
  });
  const after = await judge();
  await saveTowers(folder, towers, lexicon);
  return { input: job.input, steps, ndcg: { queries: positivesOf(judged).size, before, after } };
}
