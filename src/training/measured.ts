import { mean } from '../metrics/arithmetic.js';
import { randomFor } from './random.js';
import type { RankingSet } from './ranking-batch.js';
import type { Load, Side } from './siamese.js';

/** A set, and the room that its examples take. */
export interface MeasuredSet extends RankingSet {
  loads: Record<Side, Load>;
}

const SAMPLES = 256;

/** Measures a sample of a set's draws, none of which has more than `candidates`. */
export async function measured(set: RankingSet, candidates: number): Promise<MeasuredSet> {
  const random = randomFor('measure');
  const counts: number[] = [];
  const lengths: Record<Side, number[]> = { queries: [], documents: [] };
  for (let n = 0; n < SAMPLES; n++) {
    const { query, positives, negatives } = await set.draw(Math.floor(random() * set.size), random);
    counts.push(positives.length + negatives.length);
    lengths.queries.push(query.ids.length);
    for (const { content } of [...positives, ...negatives]) {
      const text = content();
      if (!(text instanceof Float32Array)) lengths.documents.push(text.ids.length);
    }
  }
  const tokens = (side: Side) => ({ mean: mean(lengths[side]), most: Math.max(1, ...lengths[side]) });
  const loads = {
    queries: { texts: { mean: 1, most: 1 }, tokens: tokens('queries') },
    documents: { texts: { mean: mean(counts), most: candidates }, tokens: tokens('documents') },
  };
  return { ...set, loads };
}
