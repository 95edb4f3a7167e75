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
import { type Device, type Hardware, TUNING } from './devices.js';
import type { GraphOptions } from './encoder-graph.js';
import { cachedGraph } from './graph-cache.js';
import { Pool } from './pool.js';
import { type Runner, Session } from './session.js';

/** Below this, the calling thread finishes sooner than a worker starts, and is not blocked for long. */
const POOL_TOKENS = 1024;
/** A query's products are too small to share among more threads. */
export const QUERY_THREADS = 2;
/** So many keep one searching thread supplied. */
const ASIDE_WORKERS = 2;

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

/** The graph for a checkpoint. What builds one is loaded only if the cache lacks it. */
function graphOf(checkpoint: Checkpoint, featurizer: Featurizer, given: GraphOptions): Promise<Uint8Array> {
  const { positions, weighting } = checkpoint.architecture;
  // Raw weights are far outside the range that the int8 scales are calibrated for, and that half floats hold.
  const options: GraphOptions = weighting === 'raw' ? { ...given, precision: 'fp32' } : given;
  const inputs = (query: string) =>
    options.head === 'pairs'
      ? CALIBRATION_TEXTS.flatMap((text) => pairsFor(featurizer.tokenizer, positions, query)([{ field: TITLE, text }]))
      : featurizer.query({ text: query, tokens: [] }, new Map());
  const samples = () => CALIBRATION_TEXTS.flatMap(inputs).map((text) => stack([text]));
  return cachedGraph(checkpoint, options, async () =>
    (await import('./encoder-graph.js')).encoderGraph(checkpoint, options, samples),
  );
}

type TowerOptions = GraphOptions & Hardware;

/** One side of the Siamese network, ready to run. Queries and documents share it until training parts them. */
export class Tower {
  private session?: Promise<Session>;
  private aside?: Pool;

  private constructor(
    readonly checkpoint: Checkpoint,
    readonly featurizer: Featurizer,
    /** An ONNX model, for the CPU. */
    readonly graph: Uint8Array,
    private readonly options: TowerOptions,
  ) {}

  static async load(checkpoint: Checkpoint, options: TowerOptions): Promise<Tower> {
    const featurizer = await loadFeaturizer(checkpoint);
    return new Tower(
      checkpoint,
      featurizer,
      await graphOf(checkpoint, featurizer, { ...options, device: 'cpu' }),
      options,
    );
  }

  /** A tower for a model in memory, as it stands now. */
  static of(model: Model, precision: GraphOptions['precision'] = 'int8', device?: Device): Promise<Tower> {
    const checkpoint = { ...model, name: '', fingerprint: '', parameters: async () => model.parameters };
    return Tower.load(checkpoint, { precision, gate: 0, cache: false, device });
  }

  /** Encodes on the calling thread, so that a query never waits behind documents. */
  readonly encode = (texts: Features[]): Promise<Float32Array[]> => encodeInBatches(texts, this.run);

  /** The same vectors from workers that stay, which leaves the calling thread to other searches. */
  readonly encodeAside = (texts: Features[]): Promise<Float32Array[]> => {
    if (this.threads === 1) return this.encode(texts);
    this.aside ??= new Pool(this.graph, { threads: Math.min(ASIDE_WORKERS, this.threads - 1) });
    return encodeInBatches(texts, this.aside.run);
  };

  /** The graph's output as it is. */
  readonly run: Runner = async (batch) => {
    this.session ??= Session.create(this.graph, { threads: Math.min(QUERY_THREADS, this.threads) });
    return (await this.session).run(batch);
  };

  /** Does now what the first query would otherwise wait for. */
  async warmUp(): Promise<void> {
    await this.encode(this.featurizer.query({ text: '', tokens: [] }, new Map()));
  }

  bulk(threads = this.threads): BulkEncoder {
    const { checkpoint, featurizer, options } = this;
    const { device = 'cpu' } = options;
    const { reduced, batchTokens } = TUNING[device];
    const precision = options.precision === 'int8' ? reduced : options.precision;
    const start = async () => {
      const graph = device === 'cpu' ? this.graph : await graphOf(checkpoint, featurizer, { ...options, precision });
      return new Pool(graph, { threads, device, background: true });
    };
    let pool: Promise<Pool> | undefined;
    return {
      encode: async (texts) => {
        if (texts.reduce((sum, { ids }) => sum + ids.length, 0) > POOL_TOKENS) pool ??= start();
        return pool ? encodeInBatches(texts, (await pool).run, batchTokens) : this.encode(texts);
      },
      close: async () => (await pool?.catch(() => undefined))?.close(),
    };
  }

  /** Encodes one list of texts, on all cores if it is long. */
  encodeAll(texts: Features[], threads?: number): Promise<Float32Array[]> {
    const bulk = this.bulk(threads);
    return bulk.encode(texts).finally(bulk.close);
  }

  async close(): Promise<void> {
    const { session, aside } = this;
    this.session = undefined;
    this.aside = undefined;
    await Promise.all([aside?.close(), (await session)?.release()]);
  }

  private get threads(): number {
    return this.options.threads ?? availableParallelism();
  }
}
