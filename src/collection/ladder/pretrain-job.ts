import { BisonError } from '../../../index/errors.js';
import { openCheckpoint } from '../../model/checkpoint.js';
import type { Tensor } from '../../model/safetensors.js';
import { loadModel, type Model } from '../../model/save.js';
import { loadGenerator } from '../../queries/generator.js';
import { checkDepth, type PretrainJob } from '../../queries/pretrain.js';
import { openEngine } from '../../runtime/engine.js';
import type { Tower } from '../../runtime/tower.js';
import type { Progress } from '../../task.js';
import { sliceOf } from '../../training/held-out.js';
import type { Channel } from '../../training/process.js';
import { randomFor, sample } from '../../training/random.js';
import { leaving, recipeFor } from '../../training/recipe.js';
import type { PretrainResult } from '../pretrain.js';
import { type Judged, Log, type LogEntry } from './log.js';
import { rankerInForce } from './ranker.js';
import { FEWEST_JUDGES } from './report.js';
import { type Findings, onCopy, type Study, stageTower } from './site.js';
import { Space } from './space.js';
import { ANCHORED, DISTILLATION, distilTower, pretrainTower } from './unlabelled.js';
import { tops, verdict } from './verdict.js';

type Job = PretrainJob & Study & { entries: LogEntry[] };

const JUDGES = 1500;
/** A tower that has moved too far to be trusted without judgments is tried again with this much of its change. */
const RETREATS = [0.75, 0.5];
/** What saving a tower and switching to it take, in milliseconds. */
const SWITCH_MS = 4000;

/** Weights on the line from a tower to what was trained from it (Wortsman et al., 2022). */
async function partWay({ checkpoint }: Tower, trained: Model, share: number, gate: number): Promise<Model> {
  const model = await loadModel(checkpoint, gate);
  for (const [name, { data }] of model.parameters) {
    const goal = (trained.parameters.get(name) as Tensor).data;
    for (let i = 0; i < data.length; i++) data[i] += share * (goal[i] - data[i]);
  }
  return model;
}

/** Pre-trains or distils a collection's query tower, and judges the result. */
export default function pretrainQueryTower(
  job: Job,
  { signal, emit }: Channel<Progress>,
): Promise<Findings<PretrainResult>> {
  return onCopy(job, async (corpus, towers) => {
    const { settings, view } = corpus;
    const { input, objective, typos = 0, layers, steps, folder, options } = job;
    if (!settings.encoding) {
      const remedy =
        settings.model === 'none' ? 'Add a model with "bison-search refresh --model"' : 'Index some documents first';
      throw new BisonError('BAD_OPTION', `${job.index}: it has no vectors, so no query tower to pre-train. ${remedy}.`);
    }
    const tower = await towers.forQueries(settings);
    checkDepth(layers, tower.checkpoint.architecture.layers);
    const named = job.generator === undefined ? undefined : await openCheckpoint(job.generator);
    const generator = named && (await loadGenerator(named, tower.checkpoint));

    // The queries that judge a training are kept out of this too, so that they can judge the next.
    const texts = job.texts.filter((text) => sliceOf(text) === 'training');
    const stored = Log.stored(corpus);
    const log = stored.with(job.entries);
    const judged = [...log.slice('choosing'), ...log.slice('confirming')];
    const unjudged = [...new Set(job.texts)]
      .filter((text) => sliceOf(text) !== 'training')
      .map((text) => ({ text, gains: new Map() }));
    const judges = sample<Judged>(judged.length >= FEWEST_JUDGES ? judged : unjudged, JUDGES, randomFor('judges'));
    if (Math.min(texts.length, judges.length) < FEWEST_JUDGES)
      return { result: { outcome: 'too little data', input, stages: [] } };

    const start = await rankerInForce(corpus, towers, stored);
    const began = Date.now();
    const before = await tops(corpus, start, judges, signal);
    const rounds = layers || judged.length >= FEWEST_JUDGES ? 1 : 1 + RETREATS.length;
    const plan = {
      objective,
      typos,
      steps,
      deadline: leaving(job.deadline, rounds * (SWITCH_MS + Date.now() - began)),
    };
    const room = { engine: await openEngine(options), folder, origin: [named?.fingerprint], signal, onProgress: emit };
    const { model, stages } = await (layers
      ? distilTower(corpus, tower, texts, { ...recipeFor(DISTILLATION, options), ...plan, layers }, room)
      : pretrainTower(corpus, tower, texts, { ...recipeFor(ANCHORED, options), ...plan, generator }, room));

    const judge = async (share: number) => {
      const candidate = await stageTower(
        folder,
        share < 1 ? await partWay(tower, model, share, settings.gate) : model,
        settings,
      );
      const after = await tops(corpus, { ...start, space: new Space(corpus, candidate, view) }, judges, signal);
      return { candidate, result: { ...verdict(before, after, judges, layers !== undefined), share, input, stages } };
    };
    let { candidate, result } = await judge(1);
    for (const share of layers ? [] : RETREATS) {
      if (result.outcome === 'too different') ({ candidate, result } = await judge(share));
    }
    if (result.outcome !== 'adopted') return { result };
    const learned = { ...settings.learned, queryTower: candidate.checkpoint.fingerprint };
    return { result, adoption: { learned, clicks: stored.rows() } };
  });
}
