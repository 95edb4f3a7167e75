import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { BisonError } from '../../index/errors.js';
import type { Checkpoint } from '../model/checkpoint.js';
import { HEAD_FILE, readModelFile } from '../model/files.js';
import { stack } from '../runtime/batches.js';
import type { GraphOptions } from '../runtime/encoder-graph.js';
import { Tower } from '../runtime/tower.js';
import type { TokenSpan } from '../text/features.js';
import type { Pieces } from '../text/pieces.js';

const spec = z.discriminatedUnion('task', [
  z.object({ task: z.literal('ner'), labels: z.array(z.string()) }),
  z.object({ task: z.literal('intent'), labels: z.array(z.string()) }),
  z.object({
    task: z.literal('spelling'),
    /** The rightly spelt words that it has seen, and how often. */
    words: z.array(z.tuple([z.string(), z.number()])),
    /** Misspellings that it was shown, and their corrections. */
    pairs: z.array(z.tuple([z.string(), z.string()])),
    /** The score that a correction needs. */
    threshold: z.number(),
  }),
]);

/** What a head's outputs mean. */
export type HeadSpec = z.output<typeof spec>;

export async function readSpec({ folder, name }: Checkpoint): Promise<HeadSpec> {
  if (existsSync(join(folder, HEAD_FILE)))
    return readModelFile(folder, HEAD_FILE, (bytes) => spec.parse(JSON.parse(bytes.toString())));
  throw new BisonError(
    'MODEL_UNSUPPORTED',
    `${name}: this model has no head. Give it one with "bison-search finetune".`,
  );
}

/** A text as a head has read it. */
export interface Read {
  pieces: Pieces;
  /** The logits of some of the pieces together. */
  over(span: TokenSpan): Float32Array;
}

/** The pieces that share a character with a stretch of their text. */
export function piecesIn({ starts, ends }: Pieces, { start, end }: { start: number; end: number }): TokenSpan {
  const from = ends.findIndex((at) => at > start);
  return { from, to: Math.max(from + 1, starts.findLastIndex((at) => at < end) + 1) };
}

/** A fine-tuned encoder with its linear layer, on the int8 path. */
export class Head {
  private constructor(readonly tower: Tower) {}

  static async load(checkpoint: Checkpoint, cache?: GraphOptions['cache']): Promise<Head> {
    return new Head(await Tower.load(checkpoint, { precision: 'int8', gate: 0, head: 'tokens', cache }));
  }

  /** A long text is read in parts, each as long as those that it was trained on may be. */
  async read(text: string): Promise<Read> {
    const { featurizer, run } = this.tower;
    const { offset, room } = featurizer.frame;
    const pieces = featurizer.tokenizer.pieces(text);
    const rows: Float32Array[] = [];
    for (let from = 0; from < pieces.ids.length; from += room) {
      const part = pieces.ids.slice(from, from + room);
      const features = featurizer.neutral(part);
      const logits = await run(stack([features]));
      const width = logits.length / features.ids.length;
      for (const i of part.keys()) rows.push(logits.subarray((offset + i) * width, (offset + i + 1) * width));
    }
    const over = ({ from, to }: TokenSpan) => {
      if (to - from === 1) return rows[from];
      const mean = new Float32Array(rows[from].length);
      for (const row of rows.slice(from, to)) for (let i = 0; i < row.length; i++) mean[i] += row[i] / (to - from);
      return mean;
    };
    return { pieces, over };
  }
}
