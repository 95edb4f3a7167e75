import { BisonError } from '../../../index/errors.js';
import type { Judge } from './judge.js';
import type { Ranker } from './ranker.js';
import type { Rung, RungReport } from './report.js';

/** Gives a ranker to try in place of the current one, or nothing if there is no time to make one. */
export type Proposal = (current: Ranker) => Promise<Ranker | undefined>;

async function verdict(judge: Judge, current: Ranker, candidate: Ranker): Promise<Partial<RungReport>> {
  const { wins, ...ndcg } = await judge.compare(current, candidate, judge.choosing);
  // Fusion is fitted again for a new tower, and that alone must not carry one that has learned nothing.
  const earned =
    candidate.space === current.space ||
    (await judge.compare(current, candidate, { ...judge.choosing, mode: 'semantic' })).wins;
  const { harm, guards } = await judge.inspect(candidate);
  return { outcome: !(wins && earned) ? 'no gain' : harm > 0 ? 'harmful' : 'kept', ndcg, guards };
}

/** Tries each rung in turn on top of those kept so far, and gives the ranker at the top. */
export async function ascend(
  judge: Judge,
  start: Ranker,
  rungs: [Rung, Proposal][],
  onRung: (report: RungReport) => void,
): Promise<Ranker> {
  let current = start;
  for (const [rung, propose] of rungs) {
    const began = performance.now();
    const report: RungReport = { rung, outcome: 'no time', seconds: 0 };
    const candidate = await propose(current).catch((error) => {
      // A network that diverges takes nothing away from the rungs below it.
      if (!(error instanceof BisonError && error.code === 'TRAINING_FAILED')) throw error;
      Object.assign(report, { outcome: 'failed', message: error.message });
    });
    if (candidate) Object.assign(report, await verdict(judge, current, candidate));
    if (candidate && report.outcome === 'kept') current = candidate;
    onRung({ ...report, seconds: (performance.now() - began) / 1000 });
  }
  return current;
}
