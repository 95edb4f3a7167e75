import { BisonError } from '../../../index/errors.js';
import { openEngine } from '../../runtime/engine.js';
import type { Progress } from '../../task.js';
import type { Channel } from '../../training/process.js';
import type { TrainingOptions } from '../../training/recipe.js';
import type { Towers } from '../towers.js';
import type { Corpus } from './corpus.js';
import type { Intake } from './intake.js';
import { Judge } from './judge.js';
import { ascend } from './ladder.js';
import { Log, type LogEntry } from './log.js';
import { rankerInForce } from './ranker.js';
import { FEWEST_JUDGES, type Rung, type RungReport, type TrainResult } from './report.js';
import { knobRungs, networkRungs } from './rungs.js';
import { type Findings, onCopy, type Study } from './site.js';
import { TowerRungs } from './tower-rungs.js';

interface Climb extends Study {
  intake: Intake;
  entries: LogEntry[];
  rungs: readonly Rung[];
  options: TrainingOptions;
  /** In milliseconds since 1970. */
  deadline: number;
}

export type ClimbEvent = { progress: Progress } | { rung: RungReport };

async function climbCorpus(
  corpus: Corpus,
  towers: Towers,
  job: Climb,
  channel: Channel<ClimbEvent>,
): Promise<Findings<TrainResult>> {
  const { settings } = corpus;
  const { deadline, options, intake: input } = job;
  const { signal, emit } = channel;
  if (settings.model === 'none' && job.rungs.every((rung) => rung.includes('tower'))) {
    throw new BisonError(
      'BAD_OPTION',
      `${job.index}: it has no model, so no towers to train. Add one with "bison-search refresh --model".`,
    );
  }
  const stored = Log.stored(corpus);
  const log = stored.with(job.entries);
  const lessons = log.lessons();
  const queries = {
    training: log.slice('training').length,
    choosing: log.slice('choosing').length,
    confirming: log.slice('confirming').length,
  };
  if (Math.min(lessons.length, queries.choosing, queries.confirming) < FEWEST_JUDGES) {
    return { result: { outcome: 'too little data', input, queries, rungs: [] } };
  }

  const engine = await openEngine(options);
  const start = await rankerInForce(corpus, towers, stored);
  const judge = new Judge(corpus, log, start, signal);
  const began = Date.now();
  await judge.scores(start, judge.choosing);
  await judge.inspect(start);
  const judging = Date.now() - began;

  const climber = { corpus, stored, log, judge, deadline };
  const onProgress = (progress: Progress) => emit({ progress });
  const documents = () => towers.get(settings);
  const networks = new TowerRungs(corpus, lessons, {
    engine,
    documents,
    folder: job.folder,
    recipe: options,
    threads: options.threads,
    device: options.device,
    signal,
    onProgress,
  });
  const proposals = [...knobRungs(climber), ...(start.space ? networkRungs(climber, networks, judging) : [])];
  const rungs: RungReport[] = [];
  const top = await ascend(
    judge,
    start,
    proposals.filter(([rung]) => job.rungs.includes(rung)),
    (rung) => {
      rungs.push(rung);
      emit({ rung });
    },
  );
  if (top === start) return { result: { outcome: 'no gain', input, queries, rungs } };
  const { wins, ...confirmation } = await judge.compare(start, top, judge.confirming);
  if (!wins) return { result: { outcome: 'not confirmed', input, queries, rungs, confirmation } };

  const { weights, clicks, share, feedback, space, field } = top;
  const { passages, ...trained } = space?.novelty ?? {};
  const learned = {
    ...settings.learned,
    ...trained,
    weights: settings.searched.map((name, i): [string, number] => [name, weights[i]]),
    clicks,
    fusion: space && { share, feedback },
  };
  // New clicks that did not win stay out of a field that is in use.
  const rows = (field !== start.field || clicks === 0 ? log : stored).rows(passages);
  return { result: { outcome: 'adopted', input, queries, rungs, confirmation }, adoption: { learned, clicks: rows } };
}

/** The ladder, as a job. */
export default function climb(job: Climb, channel: Channel<ClimbEvent>): Promise<Findings<TrainResult>> {
  return onCopy(job, (corpus, towers) => climbCorpus(corpus, towers, job, channel));
}
