import { BisonError } from '../../index/errors.js';
import type { Checkpoint } from '../model/checkpoint.js';
import { CLASSIFIER, POOLER, pairLogits, tokenLogits, withBias } from '../model/heads.js';
import { textVectors } from '../model/network.js';
import { measureRanges } from './calibration.js';
import type { Device } from './devices.js';
import { FloatOperations, HalfOperations, UnfusedOperations } from './float-operations.js';
import { Int8Operations } from './int8-operations.js';
import { ELEMENT, OnnxGraph, type Value } from './onnx-graph.js';
import { type Batch, Session } from './session.js';

export type Precision = 'int8' | 'fp32';

export interface GraphOptions {
  precision: Precision | 'fp16';
  /** What it is for. Default: the CPU. */
  device?: Device;
  gate: number;
  /** Where the built graph is kept, if not in the user's cache. `false` keeps none. */
  cache?: string | false;
  /** In place of a vector for each text: a fine-tuned head's logits for each token, or a cross-encoder's for each pair. */
  head?: keyof typeof HEADS;
}

const HEADS = {
  tokens: { network: tokenLogits, layers: [CLASSIFIER] },
  pairs: { network: pairLogits, layers: [POOLER, CLASSIFIER] },
};

/** The ONNX model that maps a batch to vectors, or to a head's logits. `samples` calibrate the int8 form. */
export async function encoderGraph(
  checkpoint: Checkpoint,
  { precision, gate, head, device }: GraphOptions,
  samples: () => Batch[],
): Promise<Uint8Array> {
  const { architecture } = checkpoint;
  const { network, layers } = head ? HEADS[head] : { network: textVectors, layers: [] as string[] };
  const parameters = await checkpoint.parameters(gate, layers.flatMap(withBias));
  if (
    head === 'pairs' &&
    !(parameters.has(`${POOLER}.weight`) && parameters.get(`${CLASSIFIER}.weight`)?.shape[0] === 1)
  ) {
    throw new BisonError(
      'MODEL_UNSUPPORTED',
      `${checkpoint.name}: it does not give one score from BERT's pooler. Choose a bert cross-encoder with one label.`,
    );
  }

  async function calibrate() {
    const probe = new OnnxGraph();
    const float = new FloatOperations(probe, parameters, architecture);
    network(float, checkpoint, declareInputs(probe));
    for (const [name, value] of float.linearInputs) {
      // What follows a cross-encoder's pooling is one row for each pair, and costs nothing in fp32.
      if (head !== 'pairs' || !layers.includes(name)) probe.output(name, value);
    }
    const session = await Session.create(probe.encode());
    return measureRanges(session, samples()).finally(() => session.release());
  }

  const graph = new OnnxGraph();
  const half = precision === 'fp16';
  const cast = (value: Value, to: number) => (half ? graph.node('Cast', [value], { to }) : value);
  const operations =
    precision === 'int8'
      ? new Int8Operations(graph, parameters, architecture, await calibrate())
      : new (half ? HalfOperations : device === 'webgpu' ? UnfusedOperations : FloatOperations)(
          graph,
          parameters,
          architecture,
        );
  const inputs = declareInputs(graph);
  const output = network(operations, checkpoint, { ...inputs, weights: cast(inputs.weights, ELEMENT.Float16Array) });
  graph.output('vectors', cast(output, ELEMENT.Float32Array), head ? undefined : ['texts', architecture.hidden]);
  return graph.encode();
}

function declareInputs(graph: OnnxGraph): Record<'ids' | 'positions' | 'types' | 'segments' | 'weights', Value> {
  return {
    ids: graph.input('ids', ELEMENT.Int32Array, ['texts', 'tokens']),
    positions: graph.input('positions', ELEMENT.Int32Array, [1, 'tokens']),
    types: graph.input('types', ELEMENT.Int32Array, [1, 1]),
    segments: graph.input('segments', ELEMENT.Int32Array, ['texts', 'tokens']),
    weights: graph.input('weights', ELEMENT.Float32Array, ['texts', 'tokens', 1]),
  };
}
