import type { Device } from './devices.js';
import { ELEMENT, OnnxGraph } from './onnx-graph.js';
import { loadGraph } from './session.js';

/** Loads a graph of one operator, so that a device which is absent is found before any work is done. */
export async function probe(device: Device): Promise<void> {
  const graph = new OnnxGraph();
  graph.output('y', graph.node('Neg', [graph.input('x', ELEMENT.Float32Array, [1])]));
  await (await loadGraph(graph.encode(), { threads: 1, device })).session.release();
}
