import { trialClickField } from '../../../index/clicks.js';
import { randomFor, sample } from '../../training/random.js';
import type { Corpus } from './corpus.js';
import type { Judge } from './judge.js';
import { CLICKS_KNOB, FUSION_KNOBS, fieldKnob, type Knob, tune } from './knobs.js';
import type { Proposal } from './ladder.js';
import type { Log } from './log.js';
import type { Panel, Ranker } from './ranker.js';
import type { Rung } from './report.js';
import type { Space } from './space.js';
import type { TowerRungs } from './tower-rungs.js';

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
export function knobRungs({ corpus, stored, log, judge, deadline }: Climber): [Rung, Proposal][] {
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
    const fields = [...corpus.view.manifest.lengths.entries()]
      .filter(([, { documents }]) => documents > 0)
      .map(([field]) => fieldKnob(field));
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
export function networkRungs({ judge, deadline }: Climber, rungs: TowerRungs, judging: number): [Rung, Proposal][] {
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
