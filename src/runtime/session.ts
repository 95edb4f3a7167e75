import type { InferenceSession } from 'onnxruntime-node';

/** Texts of one length, row after row. Each array has a value per token. */
export interface Batch {
  rows: number;
  ids: Int32Array;
  segments: Int32Array;
  weights: Float32Array;
}

/** Runs an encoder graph on a batch, and gives a pooled vector per row. */
export type Runner = (batch: Batch) => Promise<Float32Array>;

/**
 * ONNX Runtime reports usage unless this is set before it loads, on the main thread: a worker's environment is a copy.
 */
export function disableTelemetry(): void {
  process.env.ORT_DISABLE_TELEMETRY ??= '1';
}

/** Loads a graph on the calling thread. */
export async function loadGraph(graph: Uint8Array, threads: number) {
  disableTelemetry();
  const { default: ort } = await import('onnxruntime-node');
  const session = await ort.InferenceSession.create(graph, {
    // Higher levels introduce SkipLayerNormalization, which is five times slower than what it replaces.
    graphOptimizationLevel: 'basic',
    intraOpNumThreads: threads,
    logSeverityLevel: 3,
  });
  return { ort, session };
}

/** An encoder graph loaded on the calling thread. A run blocks that thread. */
export class Session {
  private constructor(
    private readonly ort: typeof import('onnxruntime-node'),
    private readonly session: InferenceSession,
  ) {}

  static async create(graph: Uint8Array): Promise<Session> {
    // A thread per session and a session per core is faster than threads within operators.
    const { ort, session } = await loadGraph(graph, 1);
    return new Session(ort, session);
  }

  /** Every output of the graph, by name. */
  async outputs({ rows, ids, segments, weights }: Batch): Promise<Record<string, { data: Float32Array }>> {
    const { Tensor } = this.ort;
    const tokens = ids.length / rows;
    const outputs = await this.session.run({
      ids: new Tensor(ids, [rows, tokens]),
      positions: new Tensor(
        new Int32Array(tokens).map((_, i) => i),
        [1, tokens],
      ),
      types: new Tensor(new Int32Array(1), [1, 1]),
      segments: new Tensor(segments, [rows, tokens]),
      weights: new Tensor(weights, [rows, tokens, 1]),
    });
    return outputs as Record<string, { data: Float32Array }>;
  }

  readonly run: Runner = async (batch) => (await this.outputs(batch)).vectors.data;

  release(): Promise<void> {
    return this.session.release();
  }
}
