import { quantize } from '../../index/vectors/arithmetic.js';
import type { Architecture, Pooling } from '../model/config.js';
import type { Parameters } from '../model/parameters.js';
import type { Tensor } from '../model/safetensors.js';
import { FloatOperations } from './float-operations.js';
import { ELEMENT, type OnnxGraph, type Value } from './onnx-graph.js';

/** The least and greatest value that calibration saw in each column of a linear layer's input. */
export interface Range {
  low: Float32Array;
  high: Float32Array;
}

interface QuantizedInput {
  value: Value;
  scale: Value;
  zero: Value;
  /** What each column was divided by, and so what the layer's weights are multiplied by. */
  smoothing: Float32Array;
}

/** Seven bits, because x64 processors without VNNI saturate on products of full bytes. */
const WEIGHT_LIMIT = 63;
const EMBEDDING_LIMIT = 127;
/** Tables with fewer rows are too small to be worth any loss of precision. */
const LARGE_TABLE = 1000;
/** Smoothing costs a pass over the input, which pays once a column is this many times wider than the median. */
const OUTLIER_RATIO = 7;

/**
 * Reads the network as an ONNX graph with 8-bit matrix products. Activations have fixed, calibrated scales,
 * so a text's vector does not depend on the others in its batch.
 */
export class Int8Operations extends FloatOperations {
  private readonly quantized = new Map<Value, QuantizedInput>();

  constructor(
    graph: OnnxGraph,
    parameters: Parameters,
    architecture: Architecture,
    private readonly ranges: Record<string, Range>,
  ) {
    super(graph, parameters, architecture);
  }

  override gather(table: string, ids: Value): Value {
    const { graph } = this;
    const tensor = this.tensor(table);
    if (tensor.shape[0] < LARGE_TABLE) return super.gather(table, ids);
    const { data, scales } = quantizeRows(tensor, EMBEDDING_LIMIT);
    const rows = graph.node('Gather', [graph.constant(data, tensor.shape), ids]);
    const rowScales = graph.node('Gather', [graph.constant(scales, [scales.length, 1]), ids]);
    return this.multiply(graph.node('Cast', [rows], { to: ELEMENT.Float32Array }), rowScales);
  }

  override linear(x: Value, name: string, matrix = `${name}.weight`): Value {
    if (!this.ranges[name]) return super.linear(x, name, matrix);
    const { graph } = this;
    const input = this.quantized.getOrInsertComputed(x, () => this.quantize(x, this.ranges[name]));
    const { shape, data: weights } = this.tensor(matrix);
    const smoothed = weights.map((weight, i) => weight * input.smoothing[i % shape[1]]);
    const { data, scales } = quantizeRows({ shape, data: smoothed }, WEIGHT_LIMIT);
    return graph.node('com.microsoft:MatMulIntegerToFloat', [
      input.value,
      graph.node('Transpose', [graph.constant(data, shape)]),
      input.scale,
      graph.constant(scales),
      input.zero,
      '',
      this.parameter(`${name}.bias`),
    ]);
  }

  /** A sum has the mean's direction. ReduceMean adds in an order that depends on the batch, and a vector must not. */
  override pool(states: Value, pooling: Pooling): Value {
    if (pooling !== 'mean') return super.pool(states, pooling);
    const { graph } = this;
    const sums = graph.node('CumSum', [states, graph.constant(Int32Array.of(1), [])]);
    return graph.node('Gather', [sums, graph.constant(Int32Array.of(-1), [])], { axis: 1 });
  }

  private quantize(x: Value, range: Range): QuantizedInput {
    const { graph } = this;
    const smoothing = smoothingFactors(range);
    const low = Math.min(0, ...range.low.map((value, i) => value / smoothing[i]));
    const high = Math.max(1e-6, ...range.high.map((value, i) => value / smoothing[i]));
    const scale = this.scalar((high - low) / 255);
    const zero = graph.constant(Uint8Array.of(Math.round((-255 * low) / (high - low))), []);
    const smoothed = smoothing.every((factor) => factor === 1)
      ? x
      : this.multiply(x, graph.constant(smoothing.map((factor) => 1 / factor)));
    return { value: graph.node('QuantizeLinear', [smoothed, scale, zero]), scale, zero, smoothing };
  }
}

/** Moves half of an outlier column's width into the weights (SmoothQuant: Xiao et al., 2023). */
function smoothingFactors({ low, high }: Range): Float32Array {
  const widths = high.map((value, i) => Math.max(value, -low[i], 1e-6));
  const sorted = widths.toSorted();
  const median = sorted[sorted.length >> 1];
  if (sorted[sorted.length - 1] < OUTLIER_RATIO * median) return widths.fill(1);
  return widths.map((width) => Math.sqrt(Math.max(width / median, 1)));
}

function quantizeRows(
  { data, shape: [rows, columns] }: Tensor,
  limit: number,
): { data: Int8Array; scales: Float32Array } {
  const quantized = new Int8Array(data.length);
  const scales = new Float32Array(rows);
  for (let row = 0; row < rows; row++) {
    const start = row * columns;
    scales[row] = quantize(data.subarray(start, start + columns), limit, quantized.subarray(start));
  }
  return { data: quantized, scales };
}
