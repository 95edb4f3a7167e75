import type { Outputs } from '../runtime/engine.js';
import { stopGradient } from '../runtime/tensor-operations.js';
import * as tf from '../runtime/tensorflow.js';
import type { Feeds, Tensors } from '../runtime/trace.js';
import type { Features } from '../text/features.js';
import { type Objective, type Step, trainingFailed } from './loop.js';
import { RANKING_LOSSES, unitRows } from './losses.js';
import { RankingBatch, type RankingSet } from './ranking-batch.js';
import type { Recipe } from './recipe.js';
import { type Chunk, SIDES, type Siamese, type Side } from './siamese.js';

/** The loss's own parameters: the logarithm of the cosine's scale, and the sigmoid's bias as a share of that scale. */
export const [LOG_SCALE, BIAS] = ['loss.scale', 'loss.bias'];

/** The competitive negatives' share of the sigmoid loss rises from 0 to this, over the first part of the run. */
const HARDNESS = 0.5;
const HARDENING = 0.3;
/** Vectors have collapsed when different queries have had this mean cosine for this many steps. */
const COLLAPSED = { cosine: 0.9995, steps: 20 };

const scalar = (value: number) => ({ shape: [1], data: Float32Array.of(value) });

/**
 * Draws queries towards their positives and away from their negatives, by cosine. A batch too large for memory is cut
 * into chunks, and each in turn is differentiated with the others' vectors held fixed. Those gradients add up to the
 * whole batch's (gradient caching: Gao et al., 2021). Document vectors that are not trained are simply always fixed.
 */
export class Contrastive implements Objective {
  readonly size: number;
  private watching = false;
  private collapsedFor = 0;

  constructor(
    private readonly set: RankingSet,
    private readonly towers: Siamese,
    private readonly loss: Recipe['loss'],
  ) {
    this.size = set.size;
  }

  compute(inputs: Tensors): Tensors {
    const fresh = this.towers.encode(inputs);
    const outputs = Object.fromEntries(Object.entries(fresh).map(([side, vectors]) => [side, unitRows(vectors)]));
    const [queries, documents] = SIDES.map((side) =>
      side in outputs ? tf.add(outputs[side], inputs[`fixed.${side}`]) : inputs[`fixed.${side}`],
    );
    // Every chunk sees the whole loss, so each takes only its share of the gradient of the loss's own parameters.
    const shared = (x: tf.Tensor) => tf.add(stopGradient(x), tf.mul(inputs.share, tf.sub(x, stopGradient(x))));
    const scale = tf.exp(shared(inputs[LOG_SCALE]));
    const { targets, negatives, hardness } = inputs;
    const cosines = tf.matMul(queries, documents, false, true);
    const bias = BIAS in inputs ? tf.mul(shared(inputs[BIAS]), scale) : tf.scalar(0);
    return { ...outputs, loss: RANKING_LOSSES[this.loss]({ cosines, targets, negatives, scale, bias, hardness }) };
  }

  async step(step: Step): Promise<{ examples: number; tokens: number; loss: number }> {
    const { towers } = this;
    const batch = new RankingBatch(towers.slots);
    const vectors = { queries: this.matrix('queries'), documents: this.matrix('documents') };
    const chunks = await this.fill(batch, vectors.documents.data, step);
    const feeds: Feeds = {
      ...batch.labels(),
      'fixed.queries': vectors.queries,
      'fixed.documents': vectors.documents,
      hardness: scalar(HARDNESS * Math.min(1, step.progress / HARDENING)),
      share: scalar(1 / chunks.length),
    };
    const { hidden } = towers;
    const run = async (chunk: Chunk, pass: (feeds: Feeds) => Promise<Outputs>) => {
      const rows = chunk.members.map(({ side, slot }) => ({ side, from: slot * hidden, to: (slot + 1) * hidden }));
      for (const { side, from, to } of rows) vectors[side].data.fill(0, from, to);
      const outputs = await pass({ ...feeds, ...chunk.feeds(step.random) });
      for (const { side, from, to } of rows) vectors[side].data.set(outputs[side].data.subarray(from, to), from);
      return outputs.loss.data[0];
    };
    // The first chunk's vectors come from its own backward pass.
    for (const chunk of chunks.slice(1)) await run(chunk, step.forward);
    let loss = 0;
    for (const chunk of chunks) loss = await run(chunk, step.backward);

    const queries = batch.draws.map((_, n) => vectors.queries.data.slice(n * hidden, (n + 1) * hidden));
    for (const [n, vector] of queries.entries()) this.set.observe?.(step.example(n), vector);
    this.checkSpread(queries, step.progress);
    return { examples: queries.length, tokens: chunks.reduce((sum, { tokens }) => sum + tokens, 0), loss };
  }

  private matrix(side: Side): { shape: number[]; data: Float32Array } {
    const { slots, hidden } = this.towers;
    return { shape: [slots[side], hidden], data: new Float32Array(slots[side] * hidden) };
  }

  /** Takes examples for as long as their texts fit in the chunks, and writes any fixed vectors in their places. */
  private async fill(batch: RankingBatch, fixed: Float32Array, step: Step): Promise<Chunk[]> {
    const chunks = this.towers.chunks();
    for (let n = 0; n < this.size; n++) {
      const draw = await this.set.draw(step.example(n), step.random);
      const candidates = batch.unseated(draw);
      if (!candidates) break;
      const contents = candidates.map((candidate) => candidate.content());
      const texts = contents.filter((content): content is Features => !(content instanceof Float32Array));
      const chunk = chunks.find((chunk) => chunk.fits({ queries: [draw.query], documents: texts }));
      if (!chunk) break;
      for (const [i, content] of contents.entries()) {
        const column = batch.seat(candidates[i]);
        if (content instanceof Float32Array) fixed.set(content, column * content.length);
        else chunk.add('documents', content, column);
      }
      chunk.add('queries', draw.query, batch.draws.push(draw) - 1);
    }
    return chunks.filter(({ tokens }) => tokens > 0);
  }

  private checkSpread(vectors: Float32Array[], progress: number): void {
    const n = vectors.length;
    const sum = vectors.reduce((total, vector) => total.map((value, i) => value + vector[i]));
    const meanCosine = (sum.reduce((squares, value) => squares + value * value, 0) - n) / (n * (n - 1));
    const bunched = n > 1 && meanCosine > COLLAPSED.cosine;
    // A network that has never been trained to rank may start out bunched, and gets time to spread.
    this.watching ||= !bunched || progress > HARDENING;
    this.collapsedFor = bunched && this.watching ? this.collapsedFor + 1 : 0;
    if (this.collapsedFor >= COLLAPSED.steps) throw trainingFailed("every query's vector has collapsed to one point");
  }
}
