import { mean } from '../../metrics/arithmetic.js';
import type { Judge } from './judge.js';
import type { Panel, Ranker } from './ranker.js';

/** One number of a ranker, and the values that it may take, in ascending order. */
export interface Knob {
  values: number[];
  get(ranker: Ranker): number;
  set(ranker: Ranker, value: number): Ranker;
}

/** A smaller gain is not worth a step. */
const LEAST_GAIN = 0.0005;
/** What harm costs, against a gain. */
const HARM_PENALTY = 10;

const named = (name: 'share' | 'feedback' | 'clicks', values: number[]): Knob => ({
  values,
  get: (ranker) => ranker[name],
  set: (ranker, value) => ({ ...ranker, [name]: value }),
});

export const FUSION_KNOBS = [
  named('share', [0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95]),
  named('feedback', [0, 0.25, 0.5, 1, 2, 4]),
];
export const CLICKS_KNOB = named('clicks', [0, 0.03, 0.1, 0.3, 1, 3, 10, 30]);

/** No weight falls to 0, so all of a document's text stays searchable. */
export function fieldKnob(field: number): Knob {
  return {
    values: [0.06, 0.125, 0.25, 0.5, 1, 2, 4, 8, 16],
    get: ({ weights }) => weights[field],
    set: (ranker, value) => ({ ...ranker, weights: ranker.weights.with(field, value) }),
  };
}

/**
 * Coordinate ascent on nDCG (Metzler and Croft, 2007): turns each knob in turn, until none helps or time is up.
 * `boldest` is the best that was seen if harm is left aside.
 */
export async function tune(
  judge: Judge,
  start: Ranker,
  knobs: Knob[],
  panel: Panel,
  deadline: number,
): Promise<{ best: Ranker; boldest: Ranker }> {
  const quality = async (ranker: Ranker) => mean(await judge.scores(ranker, panel));
  const merit = async (ranker: Ranker) => (await quality(ranker)) - HARM_PENALTY * (await judge.inspect(ranker)).harm;
  let best = start;
  let boldest = start;

  async function walk(knob: Knob, values: number[]): Promise<boolean> {
    const from = best;
    for (const value of values) {
      if (Date.now() > deadline) break;
      const candidate = knob.set(best, value);
      const target = await merit(best);
      // A small step may change nothing on the way to a large gain, so only a loss ends the walk.
      if ((await quality(candidate)) < target - LEAST_GAIN) break;
      if ((await quality(candidate)) > (await quality(boldest)) + LEAST_GAIN) boldest = candidate;
      const reached = await merit(candidate);
      if (reached > target + LEAST_GAIN) best = candidate;
      else if (reached < target - LEAST_GAIN) break;
    }
    return best !== from;
  }

  for (let turn = 0, settled = 0; settled < knobs.length; turn++) {
    const knob = knobs[turn % knobs.length];
    const at = knob.get(best);
    const moved =
      (await walk(
        knob,
        knob.values.filter((value) => value > at),
      )) || (await walk(knob, knob.values.filter((value) => value < at).reverse()));
    settled = moved ? 1 : settled + 1;
  }
  return { best, boldest };
}
