import { crc32 } from 'node:zlib';
import { normalize } from '../../index/vectors/arithmetic.js';
import type { Parameters } from '../../src/model/parameters.js';
import type { Engine } from '../../src/runtime/engine.js';
import * as tf from '../../src/runtime/tensorflow.js';
import type { Feeds, Tensors } from '../../src/runtime/trace.js';
import type { Features } from '../../src/text/features.js';
import { randomFor } from '../../src/training/random.js';
import { type Chunk, SIDES, type Siamese, type Side } from '../../src/training/siamese.js';

/** Letter trigrams are hashed into this many buckets. Bucket 0 is padding. */
const BUCKETS = 2 ** 14;
const TRIGRAMS = 8;
const WORDS = { queries: 12, documents: 48 };
const [WORD_WIDTH, FILTERS, HIDDEN] = [64, 300, 128];

/** A text as `TRIGRAMS` buckets for each word. Only `ids` mean anything. */
export function letterTrigrams(text: string): Features {
  const ids = (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [])
    .slice(0, WORDS.documents)
    .flatMap((word) =>
      Array.from({ length: TRIGRAMS }, (_, i) =>
        i < word.length ? 1 + (crc32(`#${word}#`.slice(i, i + 3)) % (BUCKETS - 1)) : 0,
      ),
    );
  return { ids, segments: [], weights: [] };
}

/**
 * A small C-DSSM (Shen et al., 2014) with shared towers: letter trigrams, a convolution over three words, max pooling
 * and a dense layer, each with tanh. The convolution is factored through a narrow word vector.
 */
export class CDssm implements Siamese {
  readonly hidden = HIDDEN;
  readonly slots: Record<Side, number>;
  readonly parameters: Parameters;

  constructor(batchSize: number, seed: number) {
    this.slots = { queries: batchSize, documents: 2 * batchSize };
    const random = randomFor('c-dssm', seed);
    const matrix = (rows: number, columns: number, inputs = rows) => ({
      shape: [rows, columns],
      data: new Float32Array(rows * columns).map(() => (2 * random() - 1) * Math.sqrt(3 / inputs)),
    });
    this.parameters = new Map([
      ['trigrams', matrix(BUCKETS, WORD_WIDTH, 4 * TRIGRAMS)],
      ['convolution', matrix(3 * WORD_WIDTH, FILTERS)],
      ['semantic', matrix(FILTERS, HIDDEN)],
    ]);
  }

  chunks(): Chunk[] {
    const feeds: Feeds = {};
    for (const side of SIDES) {
      const size = this.slots[side] * WORDS[side] * TRIGRAMS;
      feeds[`${side}.ids`] = { shape: [size], data: new Int32Array(size) };
      feeds[`${side}.present`] = { shape: [size, 1], data: new Float32Array(size) };
    }
    const chunk = {
      tokens: 0,
      members: [] as Chunk['members'],
      fits: () => true,
      feeds: () => feeds,
      add(side: Side, text: Features, slot: number) {
        const ids = text.ids.slice(0, WORDS[side] * TRIGRAMS);
        feeds[`${side}.ids`].data.set(ids, slot * WORDS[side] * TRIGRAMS);
        feeds[`${side}.present`].data.set(ids.map(Math.sign), slot * WORDS[side] * TRIGRAMS);
        chunk.members.push({ side, slot });
        chunk.tokens += 1 + ids.length / TRIGRAMS;
      },
    };
    return [chunk];
  }

  encode(inputs: Tensors): Tensors {
    const tower = (side: Side) => {
      const [texts, length] = [this.slots[side], WORDS[side]];
      const trigrams = tf.mul(tf.gather(inputs.trigrams, inputs[`${side}.ids`]), inputs[`${side}.present`]);
      const words = tf.sum(tf.reshape(trigrams, [texts * length, TRIGRAMS, WORD_WIDTH]), 1);
      const windows = Array.from({ length: texts * length * 3 }, (_, i) => {
        const word = Math.floor(i / 3);
        const first = word - (word % length);
        return Math.min(Math.max(word + (i % 3) - 1, first), first + length - 1);
      });
      const context = tf.reshape(tf.gather(words, tf.tensor1d(windows, 'int32')), [texts * length, -1]);
      const filtered = tf.reshape(tf.tanh(tf.matMul(context, inputs.convolution)), [texts, length, FILTERS]);
      return tf.tanh(tf.matMul(tf.max(filtered, 1), inputs.semantic));
    };
    return Object.fromEntries(SIDES.map((side) => [side, tower(side)]));
  }

  async vectors(engine: Engine, side: Side, texts: Features[]): Promise<Float32Array[]> {
    const program = engine.compile((inputs) => ({ vectors: this.encode(inputs)[side] }));
    const vectors: Float32Array[] = [];
    while (vectors.length < texts.length) {
      const [chunk] = this.chunks();
      const batch = texts.slice(vectors.length, vectors.length + this.slots[side]);
      for (const [slot, text] of batch.entries()) chunk.add(side, text, slot);
      const { data } = (await program.run({ ...Object.fromEntries(this.parameters), ...chunk.feeds(Math.random) }))
        .vectors;
      vectors.push(...batch.map((_, slot) => normalize(data.slice(slot * HIDDEN, (slot + 1) * HIDDEN))));
    }
    await program.release();
    return vectors;
  }
}
