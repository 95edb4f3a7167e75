import { sum } from '../metrics/arithmetic.js';
import type { Architecture, Pooling } from '../model/config.js';
import { textVectors } from '../model/network.js';
import * as tf from '../runtime/tensorflow.js';
import type { Feeds, Tensors } from '../runtime/trace.js';
import type { Features, TokenSpan } from '../text/features.js';
import { Dropout, type Grid, membership, Pack, pooled, readPack, rowWidth } from './packing.js';
import type { Random } from './random.js';

export const SIDES = ['queries', 'documents'] as const;
export type Side = (typeof SIDES)[number];

/** The part of a batch that is differentiated at once. */
export interface Chunk {
  readonly tokens: number;
  members: { side: Side; slot: number }[];
  /** Whether it has room for these documents and then these queries. */
  fits(texts: Record<Side, Features[]>): boolean;
  add(side: Side, text: Features, slot: number): void;
  /** The same each time, dropout included. */
  feeds(random: Random): Feeds;
}

/** How a ranking objective's texts become vectors. */
export interface Siamese {
  hidden: number;
  /** The most texts of each side that a batch can hold. */
  slots: Record<Side, number>;
  /** Empty chunks for one batch. */
  chunks(): Chunk[];
  /** For each side that is trained, a row for each slot. Those of other chunks are zero. */
  encode(inputs: Tensors): Tensors;
}

/** A network that is being trained, and the sides that go through it. Its parameters' names start with `prefix`. */
export interface TowerSpec {
  prefix: string;
  sides: Side[];
  architecture: Architecture;
  pooling: Pooling;
}

/** What one example brings to a side of a batch: texts, on average and at most, and tokens to a text likewise. */
export interface Load {
  texts: { mean: number; most: number };
  tokens: { mean: number; most: number };
}

export interface BatchOptions {
  /** Queries in a step, on average. */
  batchSize: number;
  dropout: number;
  chunkTokens: number;
}

/** How many more texts than usual a batch has slots for, and how much more room the smaller of two packs gets. */
const SLACK = 1.25;

/** BISON towers, shared or separate, that read packed rows. */
export class PackedTowers implements Siamese {
  readonly hidden: number;
  readonly slots: Record<Side, number>;
  private readonly count: number;
  private readonly towers: (TowerSpec & { grid: Grid; dropout: Dropout })[];

  constructor(specs: TowerSpec[], loads: Record<Side, Load>, { batchSize, chunkTokens, dropout }: BatchOptions) {
    const slotsFor = ({ texts }: Load) => Math.max(texts.most, Math.ceil(SLACK * batchSize * texts.mean));
    const tokens = specs.map(({ sides }) =>
      sum(sides.map((side) => batchSize * loads[side].texts.mean * loads[side].tokens.mean)),
    );
    this.hidden = specs[0].architecture.hidden;
    this.slots = { queries: slotsFor(loads.queries), documents: slotsFor(loads.documents) };
    this.count = Math.ceil(sum(tokens) / chunkTokens);
    this.towers = specs.map((spec, i) => {
      const own = spec.sides.map((side) => loads[side]);
      const width = rowWidth(Math.max(...own.map(({ tokens }) => tokens.most)));
      const room = (tokens[i] / this.count) * (tokens[i] < Math.max(...tokens) ? SLACK : 1);
      // With a row for each of an example's texts, an empty chunk can take any example.
      const grid = { width, rows: Math.max(Math.round(room / width), sum(own.map(({ texts }) => texts.most))) };
      return { ...spec, grid, dropout: new Dropout(dropout, grid, spec.architecture) };
    });
  }

  chunks(): Chunk[] {
    return Array.from({ length: this.count }, () => this.chunk());
  }

  encode(inputs: Tensors): Tensors {
    const sides = this.towers.flatMap((tower) => {
      const { ops, input } = readPack(inputs, tower.prefix, tower.architecture);
      const vectors = textVectors(ops, tower, input);
      const parts = tower.sides.length > 1 ? tf.split(vectors, this.slotsOf(tower.sides)) : [vectors];
      return tower.sides.map((side, i) => [side, parts[i]]);
    });
    return Object.fromEntries(sides);
  }

  private slotsOf(sides: Side[]): number[] {
    return sides.map((side) => this.slots[side]);
  }

  private chunk(): Chunk {
    const packs = this.towers.map((tower) => ({
      ...tower,
      pack: new Pack(tower.grid),
      spans: new Map<number, TokenSpan>(),
    }));
    const members: Chunk['members'] = [];
    let made: Feeds | undefined;
    return {
      members,
      get tokens() {
        return sum(packs.map(({ pack }) => pack.tokens));
      },
      fits: (texts) => packs.every(({ pack, sides }) => pack.fits(sides.toReversed().flatMap((side) => texts[side]))),
      add: (side, text, slot) => {
        members.push({ side, slot });
        for (const { pack, sides, spans, pooling } of packs.filter(({ sides }) => sides.includes(side))) {
          spans.set(sum(this.slotsOf(sides.slice(0, sides.indexOf(side)))) + slot, pooled(pack.add(text), pooling));
        }
      },
      feeds: (random) => {
        made ??= Object.assign(
          {},
          ...packs.flatMap(({ pack, prefix, sides, spans, grid, dropout }) => [
            pack.feeds(prefix),
            { [`${prefix}members`]: membership(spans, sum(this.slotsOf(sides)), grid) },
            dropout.feeds(prefix, random),
          ]),
        ) as Feeds;
        return made;
      },
    };
  }
}
