import { availableParallelism } from 'node:os';
import type { Checkpoint } from '../model/checkpoint.js';
import { readModelFile } from '../model/files.js';
import type { Model } from '../model/save.js';
import { type Features, Featurizer } from '../text/features.js';
import { TITLE } from '../text/fields.js';
import { pairsFor } from '../text/pairs.js';
import { PieceTokenizer } from '../text/pieces.js';
import { encodeInBatches, stack } from './batches.js';
import { CALIBRATION_TEXTS } from './calibration.js';
import { encoderGraph, type GraphOptions } from './encoder-graph.js';
import { Pool } from './pool.js';
import { type Runner, Session } from './session.js';

/** Below this, the calling thread finishes sooner than a worker starts, and is not blocked for long. */
const POOL_TOKENS = 1024;

/** Encodes a long stream of texts. It holds worker threads until it is closed. */
export interface BulkEncoder {
  encode(texts: Features[]): Promise<Float32Array[]>;
  close(): Promise<void>;
}

export async function loadFeaturizer(
  model: Pick<Checkpoint, 'folder' | 'prefixes' | 'architecture'>,
): Promise<Featurizer> {
  const parse = (bytes: Buffer) => new PieceTokenizer(JSON.parse(bytes.toString()));
  const { positions, weighting } = model.architecture;
  return new Featurizer(
    await readModelFile(model.folder, 'tokenizer.json', parse),
    model.prefixes,
    positions,
    weighting === 'raw',
  );
}

/** One side of the Siamese network, ready to run. Queries and documents share it until training parts them. */
export class Tower {
  private session?: Promise<Session>;

  private constructor(
    readonly checkpoint: Checkpoint,
    readonly featurizer: Featurizer,
    /** An ONNX model. */
    readonly graph: Uint8Array,
  ) {}

  static async load(checkpoint: Checkpoint, options: GraphOptions): Promise<Tower> {
    const featurizer = await loadFeaturizer(checkpoint);
    const { positions } = checkpoint.architecture;
    const inputs = (query: string) =>
      options.head === 'pairs'
        ? CALIBRATION_TEXTS.flatMap((text) =>
            pairsFor(featurizer.tokenizer, positions, query)([{ field: TITLE, text }]),
          )
        : featurizer.query({ text: query, tokens: [] }, new Map());
    const samples = () => CALIBRATION_TEXTS.flatMap(inputs).map((text) => stack([text]));
    // Raw weights are far outside the range that the int8 scales are calibrated for.
    const precision = checkpoint.architecture.weighting === 'raw' ? 'fp32' : options.precision;
    return new Tower(checkpoint, featurizer, await encoderGraph(checkpoint, { ...options, precision }, samples));
  }

  /** A tower for a model in memory, as it stands now. */
  static of(model: Model, precision: GraphOptions['precision'] = 'int8'): Promise<Tower> {
    const checkpoint = { ...model, name: '', fingerprint: '', parameters: async () => model.parameters };
    return Tower.load(checkpoint, { precision, gate: 0, cache: false });
  }

  /** Encodes on the calling thread, so that a query never waits behind documents. */
  async encode(texts: Features[]): Promise<Float32Array[]> {
    return encodeInBatches(texts, this.run);
  }

  /** The graph's output as it is. */
  readonly run: Runner = async (batch) => {
    this.session ??= Session.create(this.graph);
    return (await this.session).run(batch);
  };

  /** Does now what the first query would otherwise wait for. */
  async warmUp(): Promise<void> {
    await this.encode(this.featurizer.query({ text: '', tokens: [] }, new Map()));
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

  /** Encodes one list of texts, on all cores if it is long. */
  encodeAll(texts: Features[], threads?: number): Promise<Float32Array[]> {
    const bulk = this.bulk(threads);
    return bulk.encode(texts).finally(bulk.close);
  }

  async close(): Promise<void> {
    const { session } = this;
    this.session = undefined;
    await (await session)?.release();
  }
}
