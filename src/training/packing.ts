import type { Architecture, Pooling } from '../model/config.js';
import type { NetworkInput } from '../model/network.js';
import { MASKED, TensorOperations } from '../runtime/tensor-operations.js';
import type * as tf from '../runtime/tensorflow.js';
import type { Feeds, Tensors } from '../runtime/trace.js';
import { type Features, shortened, type TokenSpan } from '../text/features.js';
import { type Random, randomFor } from './random.js';

/** A traced step has fixed shapes, so texts are packed into this many rows of this many tokens. */
export interface Grid {
  rows: number;
  width: number;
}

/** Rows are a multiple of this wide. Narrower ones would pack badly. */
const WIDTH_STEP = 32;

export const rowWidth = (longest: number) => WIDTH_STEP * Math.ceil(longest / WIDTH_STEP);

/** The matrix that turns a pack's states into each span's mean, in its slot's row. */
export function membership(spans: Iterable<[slot: number, span: TokenSpan]>, slots: number, grid: Grid): Feeds[string] {
  const size = grid.rows * grid.width;
  const data = new Float32Array(slots * size);
  for (const [slot, { from, to }] of spans) data.fill(1 / (to - from), slot * size + from, slot * size + to);
  return { data, shape: [slots, size] };
}

/** The tokens of a text that make its vector. */
export function pooled({ from, to }: TokenSpan, pooling: Pooling): TokenSpan {
  return { from, to: pooling === 'cls' ? from + 1 : to };
}

/** Texts laid end to end in rows, under a mask that keeps them apart. */
export class Pack {
  private readonly texts: { text: Features; start: number }[] = [];
  private readonly used: number[];

  constructor(private readonly grid: Grid) {
    this.used = Array(grid.rows).fill(0);
  }

  get tokens(): number {
    return this.used.reduce((sum, tokens) => sum + tokens, 0);
  }

  /** Whether all of these would be taken, in this order. */
  fits(texts: Features[]): boolean {
    const used = [...this.used];
    return texts.every((text) => this.place(used, text) !== undefined);
  }

  /** Says where in the pack the text is. Its pieces may still be changed. */
  add(text: Features): TokenSpan {
    const start = this.place(this.used, text) as number;
    this.texts.push({ text, start });
    return { from: start, to: start + Math.min(text.ids.length, this.grid.width) };
  }

  /** The inputs that `readPack` takes. */
  feeds(prefix: string): Feeds {
    const { rows, width } = this.grid;
    const size = rows * width;
    const [ids, positions, segments] = [0, 1, 2].map(() => new Int32Array(size));
    const weights = new Float32Array(size).fill(1);
    const mask = new Float32Array(size * width).fill(MASKED);
    for (const { text, start } of this.texts) {
      // Rows are as wide as a sample of the texts needs, so a rare one is longer.
      const features = shortened(text, width);
      const { length } = features.ids;
      ids.set(features.ids, start);
      segments.set(features.segments, start);
      weights.set(features.weights, start);
      for (let i = 0; i < length; i++) {
        positions[start + i] = i;
        const from = (start + i) * width + (start % width);
        mask.fill(0, from, from + length);
      }
    }
    return {
      [`${prefix}ids`]: { data: ids, shape: [rows, width] },
      [`${prefix}positions`]: { data: positions, shape: [rows, width] },
      [`${prefix}types`]: { data: new Int32Array(1), shape: [1, 1] },
      [`${prefix}segments`]: { data: segments, shape: [rows, width] },
      [`${prefix}weights`]: { data: weights, shape: [rows, width, 1] },
      [`${prefix}mask`]: { data: mask, shape: [rows, 1, width, width] },
    };
  }

  /** Takes room in the fullest row that has enough, which leaves the large gaps for long texts. */
  private place(used: number[], { ids }: Features): number | undefined {
    const { width } = this.grid;
    const length = Math.min(ids.length, width);
    let best = -1;
    for (const [row, taken] of used.entries()) if (taken + length <= width && taken > (used[best] ?? -1)) best = row;
    if (best < 0) return undefined;
    used[best] += length;
    return best * width + used[best] - length;
  }
}

/** Dropout masks as inputs, so that both passes of gradient caching see the same ones. */
export class Dropout {
  private readonly shape: number[];
  private readonly size: number;
  /** Each mask is a window on this, so a step draws a dozen numbers and not millions. */
  private readonly pool: Float32Array;

  constructor(
    rate: number,
    { rows, width }: Grid,
    private readonly architecture: Architecture,
  ) {
    const random = randomFor('dropout');
    this.shape = [rows, width, architecture.hidden];
    this.size = rate > 0 ? rows * width * architecture.hidden : 0;
    this.pool = new Float32Array(2 * this.size).map(() => (random() < rate ? 0 : 1 / (1 - rate)));
  }

  feeds(prefix: string, random: Random): Feeds {
    const masks = Array.from({ length: this.size > 0 ? 1 + 2 * this.architecture.layers : 0 }, (_, n) => {
      const start = Math.floor(random() * this.size);
      return [`${prefix}dropout.${n}`, { shape: this.shape, data: this.pool.subarray(start, start + this.size) }];
    });
    return Object.fromEntries(masks);
  }
}

/** One tower's parameters and pack, among a step's inputs, as the network takes them. */
export function readPack(
  inputs: Tensors,
  prefix: string,
  architecture: Architecture,
): { ops: TensorOperations; input: NetworkInput<tf.Tensor> } {
  const named = (name: string) => inputs[prefix + name];
  const [ids, positions, types, segments, weights, mask] = [
    'ids',
    'positions',
    'types',
    'segments',
    'weights',
    'mask',
  ].map(named);
  const batch = { members: named('members'), keep: (n: number) => named(`dropout.${n}`) };
  return {
    ops: new TensorOperations(named, architecture, batch),
    input: { ids, positions, types, segments, weights, mask },
  };
}
