import { BisonError } from '../../index/errors.js';
import type { Checkpoint } from '../model/checkpoint.js';
import { MLM_HEAD, mlmLogits } from '../model/heads.js';
import { bison } from '../model/network.js';
import { loadModel, type Model } from '../model/save.js';
import type { Engine, Program } from '../runtime/engine.js';
import * as tf from '../runtime/tensorflow.js';
import { loadFeaturizer } from '../runtime/tower.js';
import type { Featurizer, TokenSpan } from '../text/features.js';
import { PASSAGE_TOKENS } from '../text/passages.js';
import { membership, Pack, readPack } from '../training/packing.js';
import type { Random } from '../training/random.js';
import type { Masked } from './noise.js';

const GRID = { rows: 2, width: PASSAGE_TOKENS };
/** The holes that one run fills. Far more than the longest query has. */
const SLOTS = 64;

/** Loads a masked language model that is to fill the holes in another model's pieces. */
export async function loadGenerator(checkpoint: Checkpoint, discriminator: Model | Checkpoint): Promise<Model> {
  const model = await loadModel(checkpoint, 0, MLM_HEAD);
  const refuse = (cause: string) =>
    new BisonError(
      'MODEL_UNSUPPORTED',
      `${checkpoint.name}: it cannot be the generator, since ${cause}. Name another, or leave the option out to have one trained.`,
    );
  const [own, wanted] = await Promise.all(
    [model, discriminator].map(async (either) => (await loadFeaturizer(either)).tokenizer.vocabulary()),
  );
  if (own.size !== wanted.size || [...own].some(([piece, id]) => wanted.get(piece) !== id)) {
    throw refuse(
      `its vocabulary (${own.size.toLocaleString('en')} pieces) is not that of the model being trained (${wanted.size.toLocaleString('en')})`,
    );
  }
  if (!MLM_HEAD.every((name) => model.parameters.has(name))) throw refuse('it has no masked language model head');
  return model;
}

function drawFrom(chances: Float32Array, random: Random): number {
  let left = random();
  for (let piece = 0; piece < chances.length; piece++) {
    left -= chances[piece];
    if (left < 0) return piece;
  }
  // Rounding left the chances short of 1.
  return drawFrom(chances, random);
}

/** A frozen masked language model, without dropout. */
export class Generator {
  private readonly program: Program;

  constructor(
    engine: Engine,
    private readonly model: Model,
    private readonly featurizer: Featurizer,
  ) {
    this.program = engine.compile((inputs) => {
      const { ops, input } = readPack(inputs, '', model.architecture);
      return { chances: tf.softmax(mlmLogits(ops, ops.pool(bison(ops, model.architecture, input)))) };
    });
  }

  /** Puts a sampled piece in each hole. */
  async fill(queries: Masked[], random: Random): Promise<void> {
    const waiting = queries.filter(({ holes }) => holes.length > 0);
    const { offset } = this.featurizer.frame;
    while (waiting.length > 0) {
      const pack = new Pack(GRID);
      const slots: (TokenSpan & { pieces: number[]; at: number })[] = [];
      for (let next = waiting.at(-1); next; next = waiting.at(-1)) {
        const { pieces, holes } = next;
        const features = this.featurizer.neutral(pieces);
        if (slots.length > 0 && !(pack.fits([features]) && slots.length + holes.length <= SLOTS)) break;
        const seat = pack.add(features);
        for (const { at } of holes.slice(0, SLOTS)) {
          const from = Math.min(seat.from + offset + at, seat.to - 1);
          slots.push({ from, to: from + 1, pieces, at });
        }
        waiting.pop();
      }
      const members = membership(slots.entries(), SLOTS, GRID);
      const { chances } = await this.program.run({
        ...Object.fromEntries(this.model.parameters),
        ...pack.feeds(''),
        members,
      });
      const [, width] = chances.shape;
      for (const [slot, { pieces, at }] of slots.entries())
        pieces[at] = drawFrom(chances.data.subarray(slot * width, (slot + 1) * width), random);
    }
  }

  release(): Promise<void> {
    return this.program.release();
  }
}
