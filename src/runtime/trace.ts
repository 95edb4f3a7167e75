import type { Device } from './devices.js';
import { KERNELS, type Traced, WEBGPU_KERNELS } from './kernels.js';
import { ELEMENT, OnnxGraph, type Value } from './onnx-graph.js';
import * as tf from './tensorflow.js';

export type Tensors = Record<string, tf.Tensor>;
/** A function of tensors alone: whatever else it reads is fixed when it is traced. */
export type Computation = (inputs: Tensors) => Tensors;
export type Feeds = Record<string, { shape: number[]; data: Float32Array | Int32Array }>;

const BACKEND = 'bison-trace';

/** A TF.js back end that computes nothing, and writes each kernel that it is asked for into an ONNX graph. */
class Tracer extends tf.KernelBackend {
  graph = new OnnxGraph();
  kernels = KERNELS;
  readonly values = new WeakMap<object, Value>();

  handle({ value, shape }: Traced, dtype: tf.DataType = 'float32'): tf.TensorInfo {
    const dataId = {};
    this.values.set(dataId, value);
    return { dataId, shape, dtype };
  }

  override write(data: Float32Array | Int32Array, shape: number[]): object {
    return this.handle({ value: this.graph.constant(data, shape), shape }).dataId;
  }

  override disposeData = () => true;
  override incRef = () => {};
  override refCount = () => 1;
  override numDataIds = () => 0;
  override floatPrecision = () => 32 as const;
  override dispose = () => {};
}

const tracer = new Tracer();
tf.registerBackend(BACKEND, () => tracer);
for (const kernelName of Object.keys(KERNELS)) {
  tf.registerKernel({
    kernelName,
    backendName: BACKEND,
    kernelFunc: ({ inputs, attrs }) => {
      const given = Object.entries(inputs as Record<string, tf.TensorInfo>);
      const traced = given.map(([name, { dataId, shape }]) => [name, { value: tracer.values.get(dataId), shape }]);
      const result = tracer.kernels[kernelName](tracer.graph, Object.fromEntries(traced), attrs as never);
      const dtype = kernelName === 'Cast' ? 'float32' : kernelName === 'Equal' ? 'bool' : given[0][1].dtype;
      return Array.isArray(result) ? result.map((part) => tracer.handle(part, dtype)) : tracer.handle(result, dtype);
    },
  });
}

/** The ONNX model that does what a computation does, for inputs of these shapes. */
export async function trace(computation: Computation, feeds: Feeds, device?: Device): Promise<Uint8Array> {
  await tf.setBackend(BACKEND);
  const graph = new OnnxGraph();
  tracer.graph = graph;
  tracer.kernels = device === 'webgpu' ? { ...KERNELS, ...WEBGPU_KERNELS } : KERNELS;
  tf.tidy(() => {
    const inputs = Object.entries(feeds).map(([name, { shape, data }]) => {
      const value = graph.input(name, ELEMENT[data[Symbol.toStringTag]], shape);
      const info = tracer.handle({ value, shape }, data instanceof Int32Array ? 'int32' : 'float32');
      return [name, tf.engine().makeTensorFromTensorInfo(info)];
    });
    for (const [name, { dataId }] of Object.entries(computation(Object.fromEntries(inputs)))) {
      graph.output(name, tracer.values.get(dataId) as Value);
    }
  });
  // Outside, since `tidy` would look for tensors in every byte of it.
  return graph.encode();
}
