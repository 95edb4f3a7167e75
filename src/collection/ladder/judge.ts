import { mean } from '../../metrics/arithmetic.js';
import { ndcgOf } from '../../metrics/measures.js';
import { type Change, isHarm, minus, surelyPositive } from '../../training/held-out.js';
import { randomFor, sample } from '../../training/random.js';
import type { Corpus } from './corpus.js';
import type { Log } from './log.js';
import { probesFor } from './probes.js';
import { JUDGED_DEPTH, type Panel, type Ranker, rankings } from './ranker.js';
import type { Guard } from './report.js';

/** More held-out queries than this would take longer to judge, and settle nothing more. */
const JUDGES = 1500;
/** How many of them also watch over each leg on its own. */
const LEG_JUDGES = 300;
/** Each ranking is also scored against this many other queries' documents. */
const STRANGERS = [1, 2, 3];

/** Decides whether one ranker is better than another, on queries that neither has learned from. */
export class Judge {
  readonly choosing: Panel;
  readonly confirming: Panel;
  private readonly guards: [Guard, Panel][];
  private readonly ranked = new WeakMap<Ranker, Map<Panel, number[][]>>();

  constructor(
    private readonly corpus: Corpus,
    log: Log,
    /** The ranker in force, against which harm is measured. */
    private readonly start: Ranker,
    private readonly signal?: AbortSignal,
  ) {
    this.choosing = { queries: sample(log.slice('choosing'), JUDGES, randomFor('choosing')) };
    this.confirming = { queries: sample(log.slice('confirming'), JUDGES, randomFor('confirming')) };
    const { unclicked, named } = probesFor(corpus, log);
    const queries = this.choosing.queries.slice(0, LEG_JUDGES);
    const legs = start.space ? (['keyword', 'semantic'] as const) : [];
    this.guards = [
      ['unclicked', { queries: unclicked }],
      ['named', { queries: named }],
      ...legs.map((mode): [Guard, Panel] => [mode, { queries, mode }]),
    ];
  }

  /** Each ranking's nDCG for its own query or, with a `shift`, for another one. */
  async scores(ranker: Ranker, panel: Panel, shift = 0): Promise<number[]> {
    const known = this.ranked.get(ranker) ?? new Map<Panel, number[][]>();
    const tops = known.get(panel) ?? (await rankings(this.corpus, ranker, panel, this.signal));
    this.ranked.set(ranker, known.set(panel, tops));
    return tops.map((top, i) => ndcgOf(top, panel.queries[(i + shift) % tops.length].gains, JUDGED_DEPTH));
  }

  /**
   * A gain must be more than noise, and more than it would be for the wrong queries. Showing popular documents to
   * everyone wins even on a log whose clicks have nothing to do with its queries.
   */
  async compare(before: Ranker, after: Ranker, panel: Panel): Promise<Change & { wins: boolean }> {
    const gains = async (shift: number) =>
      minus(await this.scores(after, panel, shift), await this.scores(before, panel, shift));
    const own = await gains(0);
    let specific = own;
    for (const shift of STRANGERS)
      specific = minus(
        specific,
        (await gains(shift)).map((gain) => gain / STRANGERS.length),
      );
    const change = changeOf(await this.scores(before, panel), await this.scores(after, panel));
    return { ...change, wins: surelyPositive(own) && surelyPositive(specific) };
  }

  /** How all that must not suffer fares. `harm` is the largest loss that counts as one, or else 0. */
  async inspect(ranker: Ranker): Promise<{ guards: Partial<Record<Guard, Change>>; harm: number }> {
    const guards: Partial<Record<Guard, Change>> = {};
    let harm = 0;
    for (const [name, panel] of this.guards.filter(([, { queries }]) => queries.length > 0)) {
      const [before, after] = [await this.scores(this.start, panel), await this.scores(ranker, panel)];
      guards[name] = changeOf(before, after);
      if (isHarm(before, after)) harm = Math.max(harm, mean(before) - mean(after));
    }
    return { guards, harm };
  }
}

const changeOf = (before: number[], after: number[]) => ({
  queries: before.length,
  before: mean(before),
  after: mean(after),
});
