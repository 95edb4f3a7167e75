import { mean, sum } from '../metrics/arithmetic.js';
import type { Architecture } from '../model/config.js';
import type { NetworkInput } from '../model/network.js';
import { bison } from '../model/network.js';
import { TUNING } from '../runtime/devices.js';
import type { TensorOperations } from '../runtime/tensor-operations.js';
import * as tf from '../runtime/tensorflow.js';
import type { Feeds, Tensors } from '../runtime/trace.js';
import type { Features, TokenSpan } from '../text/features.js';
import type { Objective, Step } from './loop.js';
import { Dropout, type Grid, membership, Pack, readPack, rowWidth } from './packing.js';
import { type Random, randomFor } from './random.js';

/** What a head should make of some of a text's tokens. */
export interface Mark extends TokenSpan {
  /** A class, a vector or whatever else the loss takes. Every mark of one loss has as many numbers. */
  target: Float32Array;
  /** Against the other marks of its loss. Default: 1. */
  weight?: number;
}

/** A text, and its marks for each loss by name. */
export interface Lesson {
  features: Features;
  marks: Record<string, Mark[]>;
}

export interface Encoded {
  ops: TensorOperations;
  input: NetworkInput<tf.Tensor>;
  /** Every token's state. */
  states: tf.Tensor;
  /** The mean of each mark's tokens: a row for each mark. */
  pool(states: tf.Tensor): tf.Tensor;
}

export interface SpanLoss {
  /** The numbers in a target. */
  width: number;
  /** A column with each mark's loss. */
  of(encoded: Encoded, targets: tf.Tensor): tf.Tensor;
}

/** Examples, and how to learn from them. The whole loss is the sum of each loss's mean over its marks. */
export interface Course<L extends Lesson = Lesson> {
  size: number;
  losses: Record<string, SpanLoss>;
  draw(example: number, random: Random): L;
  /** Fills in whatever is costly or is best done for a whole batch. It changes no length. */
  complete?(lessons: L[], random: Random): Promise<void>;
}

const SAMPLES = 512;
/** How many more marks than usual a chunk has slots for. */
const SLACK = 1.3;

interface Chunk {
  pack: Pack;
  marks: Record<string, Mark[]>;
}

/** The objective of every head, and of pre-training: losses on the states of marked spans. */
export class SpanObjective<L extends Lesson> implements Objective {
  readonly size: number;
  private readonly names: string[];
  private readonly count: number;
  private readonly grid: Grid;
  private readonly slots: Record<string, number> = {};
  private readonly dropout: Dropout;

  constructor(
    private readonly course: Course<L>,
    private readonly architecture: Architecture,
    options: { batchSize: number; dropout: number },
  ) {
    const random = randomFor('measure');
    const drawn = Array.from({ length: SAMPLES }, () => course.draw(Math.floor(random() * course.size), random));
    const lengths = drawn.map(({ features }) => features.ids.length);
    const batchSize = Math.min(options.batchSize, course.size);
    const tokens = batchSize * mean(lengths);
    const width = rowWidth(Math.max(...lengths));
    this.size = course.size;
    this.names = Object.keys(course.losses);
    this.count = Math.ceil(tokens / TUNING.cpu.chunkTokens);
    this.grid = { width, rows: Math.ceil(tokens / this.count / width) };
    this.dropout = new Dropout(options.dropout, this.grid, architecture);
    for (const name of this.names) {
      const counts = drawn.map(({ marks }) => marks[name].length);
      this.slots[name] = Math.max(1, ...counts, Math.ceil((SLACK * batchSize * mean(counts)) / this.count));
    }
  }

  compute(inputs: Tensors): Tensors {
    const { ops, input } = readPack(inputs, '', this.architecture);
    const states = bison(ops, this.architecture, input);
    const losses = this.names.map((name) => {
      const pool = (rows: tf.Tensor) => ops.poolBy(inputs[`${name}:members`], rows);
      const each = this.course.losses[name].of({ ops, input, states, pool }, inputs[`${name}:targets`]);
      return tf.sum(tf.mul(each, inputs[`${name}:shares`]));
    });
    return { loss: losses.reduce((a, b) => tf.add(a, b)) };
  }

  async step({ example, random, backward }: Step): Promise<{ examples: number; tokens: number; loss: number }> {
    const chunks = Array.from({ length: this.count }, () => ({
      pack: new Pack(this.grid),
      marks: Object.fromEntries(this.names.map((name): [string, Mark[]] => [name, []])),
    }));
    const lessons: L[] = [];
    while (lessons.length < this.size) {
      const lesson = this.course.draw(example(lessons.length), random);
      if (!chunks.some((chunk) => this.seat(chunk, lesson))) break;
      lessons.push(lesson);
    }
    await this.course.complete?.(lessons, random);

    const total = (name: string) => sum(chunks.flatMap(({ marks }) => marks[name].map(({ weight = 1 }) => weight)));
    let loss = 0;
    for (const { pack, marks } of chunks.filter(({ pack }) => pack.tokens > 0)) {
      const labels = this.names.map((name) => this.labels(name, marks[name], total(name)));
      loss += (await backward(Object.assign(pack.feeds(''), this.dropout.feeds('', random), ...labels))).loss.data[0];
    }
    return { examples: lessons.length, tokens: sum(chunks.map(({ pack }) => pack.tokens)), loss };
  }

  /** An empty chunk takes any lesson, though a rare large one loses its last marks. */
  private seat({ pack, marks }: Chunk, lesson: L): boolean {
    const room = (name: string) => this.slots[name] - marks[name].length;
    const fits = pack.fits([lesson.features]) && this.names.every((name) => lesson.marks[name].length <= room(name));
    if (!fits && pack.tokens > 0) return false;
    const seat = pack.add(lesson.features);
    for (const name of this.names) {
      const within = lesson.marks[name].filter(({ from }) => seat.from + from < seat.to).slice(0, room(name));
      for (const mark of within) {
        marks[name].push({ ...mark, from: seat.from + mark.from, to: Math.min(seat.from + mark.to, seat.to) });
      }
    }
    return true;
  }

  private labels(name: string, marks: Mark[], total: number): Feeds {
    const [slots, { width }] = [this.slots[name], this.course.losses[name]];
    const targets = new Float32Array(slots * width);
    const shares = new Float32Array(slots);
    for (const [slot, { target, weight = 1 }] of marks.entries()) {
      targets.set(target, slot * width);
      shares[slot] = weight / total;
    }
    return {
      [`${name}:members`]: membership(marks.entries(), slots, this.grid),
      [`${name}:targets`]: { data: targets, shape: [slots, width] },
      [`${name}:shares`]: { data: shares, shape: [slots, 1] },
    };
  }
}
