import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { BisonError } from '../../index/errors.js';
import type { Checkpoint } from '../model/checkpoint.js';
import { CLASSIFIER, POOLER, pairLogits, tokenLogits, withBias } from '../model/heads.js';
import { cacheFolder } from '../model/hub.js';
import { textVectors } from '../model/network.js';
import { measureRanges } from './calibration.js';
import { FloatOperations } from './float-operations.js';
import { Int8Operations } from './int8-operations.js';
import { ELEMENT, OnnxGraph, type Value } from './onnx-graph.js';
import { type Batch, Session } from './session.js';

export type Precision = 'int8' | 'fp32';

export interface GraphOptions {
  precision: Precision;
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

/** Raise this with any change to the graph or to its calibration, so that cached graphs are built again. */
const GRAPH_REVISION = 1;

/** The ONNX model that maps a batch to pooled vectors. `samples` calibrate the int8 form. */
export async function encoderGraph(
  checkpoint: Checkpoint,
  { precision, gate, cache = cacheFolder('graphs'), head }: GraphOptions,
  samples: () => Batch[],
): Promise<Uint8Array> {
  const { architecture, fingerprint } = checkpoint;
  const { network, layers } = head ? HEADS[head] : { network: textVectors, layers: [] as string[] };
  const load = async () => {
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
    return parameters;
  };
  const finish = (graph: OnnxGraph, operations: FloatOperations) => {
    const shape = head ? undefined : ['texts', architecture.hidden];
    graph.output('vectors', network(operations, checkpoint, declareInputs(graph)), shape);
    return graph.encode();
  };
  if (precision === 'fp32') {
    const graph = new OnnxGraph();
    return finish(graph, new FloatOperations(graph, await load(), architecture));
  }

  const build = async () => {
    const parameters = await load();
    const probe = new OnnxGraph();
    const float = new FloatOperations(probe, parameters, architecture);
    network(float, checkpoint, declareInputs(probe));
    for (const [name, value] of float.linearInputs) {
      // What follows a cross-encoder's pooling is one row for each pair, and costs nothing in fp32.
      if (head !== 'pairs' || !layers.includes(name)) probe.output(name, value);
    }
    const session = await Session.create(probe.encode());
    const ranges = await measureRanges(session, samples()).finally(() => session.release());
    const graph = new OnnxGraph();
    return finish(graph, new Int8Operations(graph, parameters, architecture, ranges));
  };
  return cache
    ? cached(join(cache, `${fingerprint}-${gate}-${GRAPH_REVISION}${head ? `-${head}` : ''}`), build)
    : build();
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

/** The cache only saves time: a file that is damaged, or that cannot be written, means building again. */
async function cached(path: string, build: () => Promise<Uint8Array>): Promise<Uint8Array> {
  const file = await readFile(path).catch(() => Buffer.alloc(0));
  if (file.length > 4 && file.readUInt32LE() === crc32(file.subarray(4))) return file.subarray(4);

  const graph = await build();
  const checksum = Buffer.alloc(4);
  checksum.writeUInt32LE(crc32(graph));
  const scratch = `${path}.${randomUUID()}`;
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(scratch, [checksum, graph]);
    await rename(scratch, path);
  } catch {
    await rm(scratch, { force: true }).catch(() => {});
  }
  return graph;
}
