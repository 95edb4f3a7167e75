import { trialClickField } from '../../../index/clicks.js';
import { overdue, pause } from '../../../index/pace.js';
import { type HiddenField, KeywordIndex } from '../../../index/postings/keyword-index.js';
import { embeddedBackend } from '../../search/embedded.js';
import { DEFAULT_FUSION, type Fusion, type Mode, rank } from '../../search/fusion.js';
import { wordClauses } from '../../search/query.js';
import { fieldWeights } from '../settings.js';
import type { Towers } from '../towers.js';
import type { Corpus } from './corpus.js';
import type { Judged, Log } from './log.js';
import { Space } from './space.js';

export const JUDGED_DEPTH = 10;

/** All that decides a collection's default ranking, held in memory so that it can be tried out. */
export interface Ranker extends Fusion {
  /** By field number. */
  weights: number[];
  /** The weight of `field`. */
  clicks: number;
  field: Omit<HiddenField, 'weight'>;
  /** Absent if the collection has no model. */
  space?: Space;
}

/** The collection's own, as held-out queries must meet it. `stored` is what it has learned from. */
export async function rankerInForce(corpus: Corpus, towers: Towers, stored: Log): Promise<Ranker> {
  const { settings, view } = corpus;
  return {
    ...(settings.learned?.fusion ?? DEFAULT_FUSION),
    weights: fieldWeights(settings),
    clicks: settings.learned?.clicks ?? 0,
    field: await trialClickField(stored.clickWords()),
    space: settings.encoding && new Space(corpus, await towers.forQueries(settings), view),
  };
}

/** Queries to judge by. Without a `mode` they are searched in the collection's default one. */
export interface Panel {
  queries: Judged[];
  mode?: Mode;
}

/** Each query's top documents, by the same code as a search. */
export async function rankings(
  corpus: Corpus,
  ranker: Ranker,
  { queries, mode = 'hybrid' }: Panel,
  signal?: AbortSignal,
): Promise<number[][]> {
  const { view } = corpus;
  const { weights, clicks, field, space } = ranker;
  const keyword = new KeywordIndex(view.store, view.manifest, view.live, weights, { ...field, weight: clicks });
  const vectors = space?.vectors ?? view;
  const source = {
    tieBreak: view.tieBreak,
    vectorIndex: () => vectors.vectorIndex(),
    vectorTable: () => vectors.vectorTable(),
  };
  const tops: number[][] = [];
  for (const { text } of queries) {
    const backend = embeddedBackend(source, wordClauses(await corpus.mended(text), keyword), view.live);
    const found = mode === 'keyword' ? undefined : await space?.search(text);
    if (found) backend.vectorTop = async () => found.nearest;
    tops.push((await rank(backend, mode, found?.vector, JUDGED_DEPTH, ranker)).map(({ doc }) => doc));
    if (overdue()) await pause(signal);
  }
  return tops;
}
