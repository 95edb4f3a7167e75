import { ELEMENT, type OnnxGraph, type Value } from './onnx-graph.js';
import * as tf from './tensorflow.js';

/** A tensor that has a shape and a place in the graph, but no data. */
export interface Traced {
  value: Value;
  shape: number[];
}

/** The attributes that TF.js gives these kernels. */
interface Attributes {
  shape: number[];
  perm: number[];
  axis: number | number[];
  reductionIndices?: number;
  keepDims: boolean;
  transposeA: boolean;
  transposeB: boolean;
  numSegments: number;
  numOrSizeSplits: number[];
}

type Kernel = (graph: OnnxGraph, inputs: Record<string, Traced>, attributes: Attributes) => Traced | Traced[];

const unary =
  (...operators: string[]): Kernel =>
  (graph, { x }) => ({ value: operators.reduce((value, name) => graph.node(name, [value]), x.value), shape: x.shape });

const binary =
  (operator: string): Kernel =>
  (graph, { a, b }) => ({
    value: graph.node(operator, [a.value, b.value]),
    shape: tf.backend_util.assertAndGetBroadcastShape(a.shape, b.shape),
  });

const reduction =
  (emit: (graph: OnnxGraph, x: Value, axes: number[], keepdims: number) => Value): Kernel =>
  (graph, { x }, { axis, reductionIndices, keepDims }) => {
    const axes = tf.util.parseAxisParam(reductionIndices ?? axis, x.shape);
    const shape = x.shape.flatMap((size, i) => (!axes.includes(i) ? [size] : keepDims ? [1] : []));
    return { value: emit(graph, x.value, axes, keepDims ? 1 : 0), shape };
  };

const zeros = (graph: OnnxGraph, shape: number[]): Traced => ({
  value: graph.node('ConstantOfShape', [graph.integers(...shape)]),
  shape,
});

const productShape = ({ a, b }: Record<string, Traced>, { transposeA, transposeB }: Attributes) =>
  [...a.shape.slice(0, -2), a.shape.at(transposeA ? -1 : -2), b.shape.at(transposeB ? -2 : -1)] as number[];

/** WebGPU lacks the fused product, and would hand each one to the CPU. */
export const WEBGPU_KERNELS: Record<string, Kernel> = {
  BatchMatMul(graph, inputs, attributes) {
    const operand = ({ value, shape: { length } }: Traced, transposed: boolean) => {
      const perm = [...Array(length - 2).keys(), length - 1, length - 2];
      return transposed ? graph.node('Transpose', [value], { perm }) : value;
    };
    const value = graph.node('MatMul', [
      operand(inputs.a, attributes.transposeA),
      operand(inputs.b, attributes.transposeB),
    ]);
    return { value, shape: productShape(inputs, attributes) };
  },
};

/** Each TF.js kernel that a training step calls, as the ONNX operators that do the same. */
export const KERNELS: Record<string, Kernel> = {
  Add: binary('Add'),
  Sub: binary('Sub'),
  Multiply: binary('Mul'),
  RealDiv: binary('Div'),
  Pow: binary('Pow'),
  Equal: binary('Equal'),
  Identity: unary(),
  Erf: unary('Erf'),
  Exp: unary('Exp'),
  Log: unary('Log'),
  Neg: unary('Neg'),
  Sigmoid: unary('Sigmoid'),
  Softplus: unary('Softplus'),
  Tanh: unary('Tanh'),
  Sqrt: unary('Sqrt'),
  Rsqrt: unary('Sqrt', 'Reciprocal'),
  Square: (graph, { x }) => ({ value: graph.node('Mul', [x.value, x.value]), shape: x.shape }),
  Softmax: (graph, { logits }) => ({ value: graph.node('Softmax', [logits.value]), shape: logits.shape }),
  Sum: reduction((graph, x, axes, keepdims) => graph.node('ReduceSum', [x, graph.integers(...axes)], { keepdims })),
  Mean: reduction((graph, x, axes, keepdims) => graph.node('ReduceMean', [x], { axes, keepdims })),
  Max: reduction((graph, x, axes, keepdims) => graph.node('ReduceMax', [x], { axes, keepdims })),
  ZerosLike: (graph, { x }) => zeros(graph, x.shape),

  /** Gradients cast only to float, and the runtime drops a cast that changes nothing. */
  Cast: (graph, { x }) => ({ value: graph.node('Cast', [x.value], { to: ELEMENT.Float32Array }), shape: x.shape }),

  Reshape(graph, { x }, attributes) {
    const shape = tf.util.inferFromImplicitShape(attributes.shape, tf.util.sizeFromShape(x.shape));
    if (tf.util.arraysEqual(shape, x.shape)) return x;
    return { value: graph.node('Reshape', [x.value, graph.integers(...shape)]), shape };
  },

  Transpose: (graph, { x }, { perm }) => ({
    value: graph.node('Transpose', [x.value], { perm }),
    shape: perm.map((axis) => x.shape[axis]),
  }),

  BatchMatMul(graph, inputs, attributes) {
    const transposes = { transA: +attributes.transposeA, transB: +attributes.transposeB };
    const value = graph.node('com.microsoft:FusedMatMul', [inputs.a.value, inputs.b.value], transposes);
    return { value, shape: productShape(inputs, attributes) };
  },

  GatherV2: (graph, { x, indices }) => ({
    value: graph.node('Gather', [x.value, indices.value]),
    shape: [...indices.shape, ...x.shape.slice(1)],
  }),

  /** The gradient of a gather. ScatterND would be shorter, but its threads race on a repeated row. */
  UnsortedSegmentSum(graph, { x, segmentIds }, { numSegments }) {
    const column = graph.node('Reshape', [segmentIds.value, graph.integers(-1, 1)]);
    const rows = graph.node('Expand', [column, graph.integers(...x.shape)]);
    const { value, shape } = zeros(graph, [numSegments, x.shape[1]]);
    return { value: graph.node('ScatterElements', [value, rows, x.value], { reduction: 'add' }), shape };
  },

  /** Splitting and joining are by rows only. */
  SplitV(graph, { x }, { numOrSizeSplits: sizes }) {
    let end = 0;
    return sizes.map((size) => {
      end += size;
      const value = graph.node('Slice', [x.value, graph.integers(end - size), graph.integers(end)]);
      return { value, shape: x.shape.with(0, size) };
    });
  },

  Concat(graph, inputs) {
    const parts = Object.values(inputs);
    const rows = parts.reduce((sum, { shape }) => sum + shape[0], 0);
    const values = parts.map(({ value }) => value);
    return { value: graph.node('Concat', values, { axis: 0 }), shape: parts[0].shape.with(0, rows) };
  },
};
