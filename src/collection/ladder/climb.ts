import { trialClickField } from '../../../index/clicks.js';
import { BisonError } from '../../../index/errors.js';
import { IndexReader } from '../../../index/reader.js';
import { openEngine } from '../../runtime/engine.js';
import { DEFAULT_FUSION } from '../../search/fusion.js';
import type { Progress } from '../../task.js';
import type { Channel } from '../../training/process.js';
import { randomFor, sample } from '../../training/random.js';
import type { TrainingOptions } from '../../training/recipe.js';
import type { Clicks } from '../clicks.js';
import { fieldWeights, type Learned, type Settings } from '../settings.js';
import { Towers } from '../towers.js';
import { Corpus } from './corpus.js';
import { Judge } from './judge.js';
import { CLICKS_KNOB, FUSION_KNOBS, fieldKnob, type Knob, tune } from './knobs.js';
import { Log, type LogEntry } from './log.js';
import type { Ranker } from './ranker.js';
import { FEWEST_JUDGES, type Rung, type RungReport, type TrainResult } from './report.js';
import { Space } from './space.js';
import { TowerRungs } from './tower-rungs.js';

export interface Climb {
  index: string;
  /** The training's own folder, and the copy of the index that it reads. */
  folder: string;
  copy: string;
  moved: Towers['moved'];
  entries: LogEntry[];
  rungs: readonly Rung[];
  options: TrainingOptions & { threads?: number };
  /** In milliseconds since 1970. */
  deadline: number;
}

export interface Summit extends Omit<TrainResult, 'input'> {
  /** What to switch to, if anything. */
  adoption?: { learned: Omit<Learned, 'generation'>; clicks: [id: string, clicks: Clicks][] };
}

export type ClimbEvent = { progress: Progress } | { rung: RungReport };

/** The most of the time left that turning knobs may take. */
const TUNING_SHARE = 0.15;
/** How many queries field weights are fitted on, for each minute allowed and at most. */
const TUNING_QUERIES = { perMinute: 300, most: 4000 };
/** What saving and loading a tower and switching to it take, in milliseconds. */
const SWITCH_MS = 6000;
/** A new space is judged, tuned and confirmed in about this many times what the first judging took. */
const JUDGINGS = 5;

/** Tries each rung in turn on top of those kept so far. */
class Ladder {
  readonly reports: RungReport[] = [];

  constructor(
    public current: Ranker,
    private readonly judge: Judge,
    private readonly wanted: readonly Rung[],
    private readonly emit: (event: ClimbEvent) => void,
  ) {}

  /** Says whether the proposal was kept. */
  async attempt(rung: Rung, propose: (current: Ranker) => Promise<Ranker | undefined>): Promise<boolean> {
    if (!this.wanted.includes(rung)) return false;
    const { judge, current } = this;
    const began = performance.now();
    const report: RungReport = { rung, outcome: 'no time', seconds: 0 };
    const candidate = await propose(current).catch((error) => {
      // A network that diverges takes nothing away from the rungs below it.
      if (!(error instanceof BisonError && error.code === 'TRAINING_FAILED')) throw error;
      Object.assign(report, { outcome: 'failed', message: error.message });
    });
    if (candidate) {
      const { wins, ...ndcg } = await judge.compare(current, candidate, judge.choosing);
      const { harm, guards } = await judge.inspect(candidate);
      Object.assign(report, { outcome: !wins ? 'no gain' : harm > 0 ? 'harmful' : 'kept', ndcg, guards });
      if (report.outcome === 'kept') this.current = candidate;
    }
    report.seconds = (performance.now() - began) / 1000;
    this.reports.push(report);
    this.emit({ rung: report });
    return report.outcome === 'kept';
  }
}

async function climbCorpus(corpus: Corpus, towers: Towers, job: Climb, channel: Channel<ClimbEvent>): Promise<Summit> {
  const { settings, view } = corpus;
  const { deadline, options } = job;
  const { signal, emit } = channel;
  const stored = Log.stored(corpus);
  const log = stored.with(job.entries);
  const lessons = log.lessons();
  const queries = {
    training: log.slice('training').length,
    choosing: log.slice('choosing').length,
    confirming: log.slice('confirming').length,
  };
  if (Math.min(lessons.length, queries.choosing, queries.confirming) < FEWEST_JUDGES) {
    return { outcome: 'too little data', queries, rungs: [] };
  }

  const engine = await openEngine(options);
  const start: Ranker = {
    ...(settings.learned?.fusion ?? DEFAULT_FUSION),
    weights: fieldWeights(settings),
    clicks: settings.learned?.clicks ?? 0,
    field: await trialClickField(stored.clickWords()),
    space: settings.encoding && new Space(corpus, await towers.forQueries(settings), view),
  };
  const judge = new Judge(corpus, log, start, signal);
  const began = Date.now();
  await judge.scores(start, judge.choosing);
  await judge.inspect(start);
  const judging = JUDGINGS * (Date.now() - began);
  const ladder = new Ladder(start, judge, job.rungs, emit);
  const fusion = start.space ? FUSION_KNOBS : [];
  const tuned = (ranker: Ranker, knobs: Knob[], on = judge.choosing) =>
    tune(judge, ranker, knobs, on, Date.now() + TUNING_SHARE * (deadline - Date.now()));
  const learned: Omit<Learned, 'generation'> = { ...settings.learned };

  await ladder.attempt('weights', (current) => {
    // Queries that an earlier training learned by heart would say nothing about new ones.
    const unseen = log.slice('training').filter(({ text }) => !stored.has(text));
    const count = Math.min(TUNING_QUERIES.most, (TUNING_QUERIES.perMinute * (deadline - Date.now())) / 60_000);
    const drawn = sample(unseen, Math.ceil(count), randomFor('tuning'));
    const fields = view.manifest.lengths.flatMap(({ documents }, field) => (documents > 0 ? [fieldKnob(field)] : []));
    return tuned(current, [...fusion, ...fields], {
      queries: drawn.length >= judge.choosing.queries.length / 2 ? drawn : [...drawn, ...judge.choosing.queries],
    });
  });

  const field = await trialClickField(log.clickWords());
  const moreClicks = await ladder.attempt('clicks', (current) =>
    tuned({ ...current, field }, [CLICKS_KNOB, ...fusion]),
  );

  let passages: Map<string, string[]> | undefined;
  if (start.space) {
    const onProgress = (progress: Progress) => emit({ progress });
    const rungs = new TowerRungs(corpus, lessons, {
      ...options,
      engine,
      folder: job.folder,
      recipe: options,
      signal,
      onProgress,
    });
    const trained = deadline - SWITCH_MS - judging;
    const within = (current: Ranker, space?: Space) =>
      space &&
      tune(
        judge,
        { ...current, space },
        [...fusion, ...(current.clicks > 0 ? [CLICKS_KNOB] : [])],
        judge.choosing,
        Math.min(Date.now() + 2 * judging, deadline - SWITCH_MS - judging / JUDGINGS),
      );
    if (
      await ladder.attempt('query-tower', async (current) =>
        within(current, await rungs.queryTower(current.space as Space, trained)),
      )
    ) {
      learned.queryTower = ladder.current.space?.tower.checkpoint.fingerprint;
    }
    let both: Awaited<ReturnType<TowerRungs['bothTowers']>>;
    const kept = await ladder.attempt('both-towers', async (current) => {
      both = await rungs.bothTowers(current.space as Space, await towers.get(settings), current.clicks > 0, trained);
      return within(current, both?.space);
    });
    if (kept && both) {
      learned.documentTower = both.tower.checkpoint.fingerprint;
      learned.queryTower = both.space.tower === both.tower ? undefined : both.space.tower.checkpoint.fingerprint;
      passages = both.passages;
    }
  }

  const { current, reports } = ladder;
  if (current === start) return { outcome: 'no gain', queries, rungs: reports };
  const { wins, ...confirmation } = await judge.compare(start, current, judge.confirming);
  if (!wins) return { outcome: 'not confirmed', queries, rungs: reports, confirmation };

  const { weights, clicks, share, feedback } = current;
  learned.weights = settings.searched.map((name, i) => [name, weights[i]]);
  learned.clicks = clicks;
  learned.fusion = start.space && { share, feedback };
  // New clicks that did not win stay out of a field that is in use.
  const rows = (moreClicks || clicks === 0 ? log : stored).rows(passages);
  return { outcome: 'adopted', queries, rungs: reports, confirmation, adoption: { learned, clicks: rows } };
}

/** The ladder, as a job. It reads a copy of the index, and changes nothing. */
export default async function climb(job: Climb, channel: Channel<ClimbEvent>): Promise<Summit> {
  const towers = new Towers(job.index);
  towers.moved = job.moved;
  return new IndexReader<Settings>(job.copy).read((view) => climbCorpus(new Corpus(view), towers, job, channel));
}
