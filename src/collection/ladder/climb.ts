import { trialClickField } from '../../../index/clicks.js';
import { BisonError } from '../../../index/errors.js';
import { openEngine } from '../../runtime/engine.js';
import type { Progress } from '../../task.js';
import type { Channel } from '../../training/process.js';
import { randomFor, sample } from '../../training/random.js';
import type { TrainingOptions } from '../../training/recipe.js';
import type { Towers } from '../towers.js';
import type { Corpus } from './corpus.js';
import type { Intake } from './intake.js';
import { Judge } from './judge.js';
import { CLICKS_KNOB, FUSION_KNOBS, fieldKnob, type Knob, tune } from './knobs.js';
import { ascend, type Proposal } from './ladder.js';
import { Log, type LogEntry } from './log.js';
import { type Panel, type Ranker, rankerInForce } from './ranker.js';
import { FEWEST_JUDGES, type Rung, type RungReport, type TrainResult } from './report.js';
import { type Findings, onCopy, type Study } from './site.js';
import type { Space } from './space.js';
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

/** The most of the time left that turning knobs may take. */
const TUNING_SHARE = 0.15;
/** How many queries field weights are fitted on, for each minute allowed and at most. */
const TUNING_QUERIES = { perMinute: 300, most: 4000 };
/** What saving and loading a tower and switching to it take, in milliseconds. */
const SWITCH_MS = 6000;
/** A new space is judged and tuned in about this many times what the first judging took. */
const JUDGINGS = 3;

interface Climber {
  corpus: Corpus;
  /** What earlier trainings learned from, and that together with the new log. */
  stored: Log;
  log: Log;
  judge: Judge;
  deadline: number;
}

/** The two rungs that only turn knobs. */
function knobRungs({ corpus, stored, log, judge, deadline }: Climber): [Rung, Proposal][] {
  const fusion = corpus.settings.encoding ? FUSION_KNOBS : [];
  const left = () => Math.max(0, deadline - Date.now());
  const tuned = async (current: Ranker, changes: Partial<Ranker>, knobs: Knob[], panel: Panel) => {
    if (left() === 0) return undefined;
    const { best, boldest } = await tune(
      judge,
      { ...current, ...changes },
      knobs,
      panel,
      Date.now() + TUNING_SHARE * left(),
    );
    // If every gain does harm, one of them is put forward, so that the report shows why nothing was kept.
    const blocked =
      !(await judge.compare(current, best, judge.choosing)).wins && (await judge.inspect(boldest)).harm > 0;
    return blocked ? boldest : best;
  };

  const weights: Proposal = (current) => {
    // Queries that an earlier training learned by heart would say nothing about new ones.
    const unseen = log.slice('training').filter(({ text }) => !stored.has(text));
    const count = Math.min(TUNING_QUERIES.most, Math.ceil((TUNING_QUERIES.perMinute * left()) / 60_000));
    const drawn = sample(unseen, count, randomFor('tuning'));
    const { queries } = judge.choosing;
    const fields = corpus.view.manifest.lengths.flatMap(({ documents }, field) =>
      documents > 0 ? [fieldKnob(field)] : [],
    );
    return tuned(current, {}, [...fusion, ...fields], {
      queries: drawn.length >= Math.min(count, queries.length) ? drawn : [...drawn, ...queries],
    });
  };
  const clicks: Proposal = async (current) =>
    tuned(current, { field: await trialClickField(log.clickWords()) }, [CLICKS_KNOB, ...fusion], judge.choosing);
  return [
    ['weights', weights],
    ['clicks', clicks],
  ];
}

/** The two that train a network. `judging` is how many milliseconds it takes to judge a new space. */
function networkRungs({ judge, deadline }: Climber, rungs: TowerRungs, judging: number): [Rung, Proposal][] {
  const judged = deadline - SWITCH_MS - judging;
  const trained = judged - JUDGINGS * judging;
  const fitted = async (current: Ranker, space?: Space) => {
    const knobs = current.clicks > 0 ? [...FUSION_KNOBS, CLICKS_KNOB] : FUSION_KNOBS;
    const until = Math.min(judged, Date.now() + 3 * JUDGINGS * judging);
    return space && (await tune(judge, { ...current, space }, knobs, judge.choosing, until)).best;
  };
  return [
    ['query-tower', async (current) => fitted(current, await rungs.queryTower(current.space as Space, trained))],
    [
      'both-towers',
      async (current) => fitted(current, await rungs.bothTowers(current.space as Space, current.clicks > 0, trained)),
    ],
  ];
}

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
