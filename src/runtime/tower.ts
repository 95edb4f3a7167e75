import { availableParallelism } from 'node:os';
import type { Checkpoint } from '../model/checkpoint.js';
import { readModelFile } from '../model/files.js';
import { type Features, Featurizer } from '../text/features.js';
import { PieceTokenizer } from '../text/pieces.js';
import { encodeInBatches, stack } from './batches.js';
import { CALIBRATION_TEXTS } from './calibration.js';
import { encoderGraph, type Precision } from './encoder-graph.js';
import { Pool } from './pool.js';
import { Session } from './session.js';

/** Below this, the calling thread finishes sooner than a worker starts, and is not blocked for long. */
const POOL_TOKENS = 1024;

/** Encodes a long stream of texts. It holds worker threads until it is closed. */
export interface BulkEncoder {
  encode(texts: Features[]): Promise<Float32Array[]>;
  close(): Promise<void>;
}

/** One side of the Siamese network, ready to run. Queries and documents share it until training parts them. */
export class Tower {
  private session?: Promise<Session>;

  private constructor(
    readonly checkpoint: Checkpoint,
    readonly featurizer: Featurizer,
    private readonly graph: Uint8Array,
  ) {}

  static async load(checkpoint: Checkpoint, options: { precision: Precision; gate: number }): Promise<Tower> {
    const parse = (bytes: Buffer) => new PieceTokenizer(JSON.parse(bytes.toString()));
    const tokenizer = await readModelFile(checkpoint.folder, 'tokenizer.json', parse);
    const featurizer = new Featurizer(tokenizer, checkpoint.prefixes, checkpoint.architecture.positions);
    const samples = () =>
      CALIBRATION_TEXTS.flatMap((text) => featurizer.query({ text, tokens: [] }, new Map())).map((text) =>
        stack([text]),
      );
    return new Tower(checkpoint, featurizer, await encoderGraph(checkpoint, options, samples));
  }

  /** Encodes on the calling thread, so that a query never waits behind documents. */
  async encode(texts: Features[]): Promise<Float32Array[]> {
    if (texts.length === 0) return [];
    this.session ??= Session.create(this.graph);
    return encodeInBatches(texts, (await this.session).run);
  }

  bulk(threads = availableParallelism()): BulkEncoder {
    let pool: Pool | undefined;
    return {
      encode: (texts) => {
        if (texts.reduce((sum, { ids }) => sum + ids.length, 0) > POOL_TOKENS) pool ??= new Pool(this.graph, threads);
        return pool ? encodeInBatches(texts, pool.run) : this.encode(texts);
      },
      close: async () => pool?.close(),
    };
  }

  async close(): Promise<void> {
    const { session } = this;
    this.session = undefined;
    await (await session)?.release();
  }
}
