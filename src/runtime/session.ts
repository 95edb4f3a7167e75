import { createRequire } from 'node:module';
import type { InferenceSession } from 'onnxruntime-node';
import { BisonError, reason } from '../../index/errors.js';
import type { Hardware } from './devices.js';

/** Texts of one length, row after row. Each array has a value per token. */
export interface Batch {
  rows: number;
  ids: Int32Array;
  segments: Int32Array;
  weights: Float32Array;
}

/** Runs an encoder graph on a batch, and gives a vector or logits for each row. */
export type Runner = (batch: Batch) => Promise<Float32Array>;

/**
 * ONNX Runtime reports usage unless this is set before it loads, on the main thread: a worker's environment is a copy.
 */
export function disableTelemetry(): void {
  process.env.ORT_DISABLE_TELEMETRY ??= '1';
}

const NEEDS = {
  webgpu: 'a GPU with a Vulkan, Metal or Direct3D 12 driver',
  cuda: "an NVIDIA GPU, CUDA with cuDNN, and ONNX Runtime's CUDA libraries, which ONNXRUNTIME_NODE_INSTALL=skip leaves out",
};

/** Loads a graph on the calling thread. */
export async function loadGraph(graph: Uint8Array, { threads = 1, device = 'cpu' }: Hardware = {}) {
  disableTelemetry();
  // cuDNN plans attention anew for each shape, which takes longer than all the encoding.
  if (device === 'cuda') process.env.ORT_ENABLE_CUDNN_FLASH_ATTENTION ??= '0';
  const ort: typeof import('onnxruntime-node') = createRequire(import.meta.url)('onnxruntime-node');
  const session = await ort.InferenceSession.create(graph, {
    executionProviders: [device],
    // Higher levels introduce SkipLayerNormalization, which on a CPU is five times slower than what it replaces.
    graphOptimizationLevel: device === 'cpu' ? 'basic' : 'all',
    intraOpNumThreads: threads,
    // Between runs, the cores are needed for other work.
    extra: { session: { force_spinning_stop: '1' } },
    logSeverityLevel: 4,
  }).catch((error) => {
    if (device === 'cpu') throw error;
    // What comes before is a place in ONNX Runtime's source.
    const cause = /Failed to [^/]*$/.exec(reason(error))?.[0].trim() ?? reason(error);
    throw new BisonError(
      'DEVICE_UNAVAILABLE',
      `${device}: it did not start (${cause}). It needs ${NEEDS[device]}. Or use the cpu device.`,
    );
  });
  return { ort, session };
}

/** An encoder graph loaded on the calling thread. A run blocks that thread. */
export class Session {
  private constructor(
    private readonly ort: typeof import('onnxruntime-node'),
    private readonly session: InferenceSession,
  ) {}

  static async create(graph: Uint8Array, hardware?: Hardware): Promise<Session> {
    const { ort, session } = await loadGraph(graph, hardware);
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
