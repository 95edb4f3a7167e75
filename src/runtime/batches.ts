import { normalize } from '../../index/vectors/arithmetic.js';
import type { Features } from '../text/features.js';
import { TUNING } from './devices.js';
import type { Batch, Runner } from './session.js';

/** Stacks texts of one length. */
export function stack(texts: Features[]): Batch {
  const tokens = texts[0].ids.length;
  const size = texts.length * tokens;
  const batch = {
    rows: texts.length,
    ids: new Int32Array(size),
    segments: new Int32Array(size),
    weights: new Float32Array(size),
  };
  for (const [row, { ids, segments, weights }] of texts.entries()) {
    batch.ids.set(ids, row * tokens);
    batch.segments.set(segments, row * tokens);
    batch.weights.set(weights, row * tokens);
  }
  return batch;
}

/** A unit vector for each text. */
export async function encodeInBatches(texts: Features[], run: Runner, tokens?: number): Promise<Float32Array[]> {
  return (await runInBatches(texts, run, tokens)).map(normalize);
}

/** The graph's output for each text. Only texts of equal length share a batch, so nothing is padded or masked. */
export async function runInBatches(
  texts: Features[],
  run: Runner,
  tokens = TUNING.cpu.batchTokens,
): Promise<Float32Array[]> {
  const filling = new Map<number, number[]>();
  const groups: number[][] = [];
  for (const [i, { ids }] of texts.entries()) {
    let group = filling.get(ids.length);
    if (!group || (group.length + 1) * ids.length > tokens) {
      group = [];
      filling.set(ids.length, group);
      groups.push(group);
    }
    group.push(i);
  }

  const vectors = new Array<Float32Array>(texts.length);
  await Promise.all(
    groups.map(async (group) => {
      const pooled = await run(stack(group.map((i) => texts[i])));
      const width = pooled.length / group.length;
      for (const [row, i] of group.entries()) vectors[i] = pooled.subarray(row * width, (row + 1) * width);
    }),
  );
  return vectors;
}
