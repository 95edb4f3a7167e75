import type { Architecture, Pooling } from '../model/config.js';
import type { Operations } from '../model/network.js';
import type { Parameters } from '../model/parameters.js';
import type { Tensor } from '../model/safetensors.js';
import type { OnnxGraph, Value } from './onnx-graph.js';

/** Reads the network as an fp32 ONNX graph. The operators are fused here, so the runtime need not optimise it. */
export class FloatOperations implements Operations<Value> {
  /** The input of each linear layer, by the layer's name: what calibration measures. */
  readonly linearInputs = new Map<string, Value>();

  constructor(
    protected readonly graph: OnnxGraph,
    private readonly parameters: Parameters,
    protected readonly architecture: Architecture,
  ) {}

  scalar(value: number): Value {
    return this.floats(Float32Array.of(value), []);
  }

  has(name: string): boolean {
    return this.parameters.has(name);
  }

  parameter(name: string): Value {
    const { data, shape } = this.tensor(name);
    return this.floats(data, shape);
  }

  spreadOverHeads(name: string): Value {
    const { data } = this.tensor(name);
    // Untrained heads all have one value, and a scalar saves two passes over the keys.
    if (data.every((value) => value === data[0])) return this.scalar(data[0]);
    const { hidden, heads } = this.architecture;
    return this.floats(Float32Array.from({ length: hidden }, (_, i) => data[Math.floor((i * heads) / hidden)]));
  }

  gather(table: string, ids: Value): Value {
    return this.graph.node('Gather', [this.parameter(table), ids]);
  }

  add(a: Value, b: Value): Value {
    return this.graph.node('Add', [a, b]);
  }

  multiply(a: Value, b: Value): Value {
    return this.graph.node('Mul', [a, b]);
  }

  log(x: Value): Value {
    return this.graph.node('Log', [x]);
  }

  exp(x: Value): Value {
    return this.graph.node('Exp', [x]);
  }

  tanh(x: Value): Value {
    return this.graph.node('Tanh', [x]);
  }

  dropout(x: Value): Value {
    return x;
  }

  gelu(x: Value): Value {
    return this.graph.node('com.microsoft:Gelu', [x]);
  }

  linear(x: Value, name: string, matrix = `${name}.weight`): Value {
    this.linearInputs.set(name, x);
    const weights = this.graph.node('Transpose', [this.parameter(matrix)]);
    return this.add(this.graph.node('MatMul', [x, weights]), this.parameter(`${name}.bias`));
  }

  layerNorm(x: Value, name: string): Value {
    const inputs = [x, this.parameter(`${name}.weight`), this.parameter(`${name}.bias`)];
    return this.graph.node('LayerNormalization', inputs, { epsilon: { float: this.architecture.epsilon } });
  }

  attention(query: Value, key: Value, value: Value, { keyBias, mask }: { keyBias?: Value; mask?: Value }): Value {
    const perLogit = keyBias && this.repeatForEachQuery(keyBias);
    const bias = perLogit && mask ? this.add(perLogit, mask) : (perLogit ?? mask);
    return this.attend(query, key, value, bias);
  }

  pool(states: Value, pooling: Pooling): Value {
    return pooling === 'mean'
      ? this.graph.node('ReduceMean', [states], { axes: [1], keepdims: 0 })
      : this.graph.node('Gather', [states, this.graph.constant(Int32Array.of(0), [])], { axis: 1 });
  }

  protected attend(query: Value, key: Value, value: Value, bias?: Value): Value {
    const inputs = bias ? [query, key, value, '', '', bias] : [query, key, value];
    return this.graph.node('com.microsoft:MultiHeadAttention', inputs, { num_heads: this.architecture.heads });
  }

  protected floats(data: Float32Array, shape?: number[]): Value {
    return this.graph.constant(data, shape);
  }

  protected tensor(name: string): Tensor {
    return this.parameters.get(name) as Tensor;
  }

  /** [batch, tokens, heads] to [batch, heads, tokens, tokens]: the attention operator does not broadcast over rows. */
  private repeatForEachQuery(keyBias: Value): Value {
    const { graph } = this;
    const byHead = graph.node('Transpose', [keyBias], { perm: [0, 2, 1] });
    const column = graph.node('Shape', [graph.node('Unsqueeze', [byHead, graph.integers(3)])]);
    return graph.node('Expand', [graph.node('Unsqueeze', [byHead, graph.integers(2)]), column]);
  }
}

/** Reads it in half precision, which a GPU's matrix units take. */
export class HalfOperations extends FloatOperations {
  protected override floats(data: Float32Array, shape?: number[]): Value {
    return this.graph.constant(new Float16Array(data), shape);
  }
}

/** For WebGPU, whose fused attention gives wrong sums for 32 tokens or more on some drivers, such as SwiftShader. */
export class UnfusedOperations extends FloatOperations {
  protected override attend(query: Value, key: Value, value: Value, bias?: Value): Value {
    const { graph } = this;
    const { heads, hidden } = this.architecture;
    const byHead = (x: Value, perm = [0, 2, 1, 3]) =>
      graph.node('Transpose', [graph.node('Reshape', [x, graph.integers(0, 0, heads, -1)])], { perm });
    const scaled = this.multiply(query, this.scalar(Math.sqrt(heads / hidden)));
    const logits = graph.node('MatMul', [byHead(scaled), byHead(key, [0, 2, 3, 1])]);
    const mixed = graph.node('MatMul', [
      graph.node('Softmax', [bias ? this.add(logits, bias) : logits]),
      byHead(value),
    ]);
    return graph.node('Reshape', [
      graph.node('Transpose', [mixed], { perm: [0, 2, 1, 3] }),
      graph.integers(0, 0, hidden),
    ]);
  }
}
