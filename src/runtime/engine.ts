import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import util from 'node:util';
import { BisonError, reason } from '../../index/errors.js';
import type { Tensor } from '../model/safetensors.js';
import { loadGraph } from './session.js';
import * as tf from './tensorflow.js';
import { type Computation, type Feeds, trace } from './trace.js';

export type Outputs = Record<string, Tensor>;

/** A computation that is ready to run, again and again, on inputs of the same names and shapes. */
export interface Program {
  run(feeds: Feeds): Promise<Outputs>;
  release(): Promise<void>;
}

/** What runs TF.js computations. TF.js has one back end for a whole process, which is why training has its own. */
export type Engine = (computation: Computation) => Program;

export interface EngineOptions {
  backend?: 'onnx' | 'tensorflow';
  threads?: number;
}

const onnx =
  (threads: number): Engine =>
  (computation) => {
    let loaded: Awaited<ReturnType<typeof loadGraph>> | undefined;
    return {
      async run(feeds) {
        loaded ??= await loadGraph(await trace(computation, feeds), threads);
        const { ort, session } = loaded;
        const inputs = session.inputNames.map((name) => [name, new ort.Tensor(feeds[name].data, feeds[name].shape)]);
        const outputs = Object.entries(await session.run(Object.fromEntries(inputs)));
        return Object.fromEntries(
          outputs.map(([name, { dims, data }]) => [name, { shape: [...dims], data: data as Float32Array }]),
        );
      },
      release: async () => loaded?.session.release(),
    };
  };

const tensorflow: Engine = (computation) => ({
  async run(feeds) {
    await tf.setBackend('tensorflow');
    const outputs: Outputs = {};
    tf.tidy(() => {
      const inputs = Object.entries(feeds).map(([name, { shape, data }]) => [name, tf.tensor(data, shape)]);
      for (const [name, tensor] of Object.entries(computation(Object.fromEntries(inputs)))) {
        outputs[name] = { shape: tensor.shape, data: tensor.dataSync<'float32'>() };
      }
    });
    return outputs;
  },
  release: async () => {},
});

const NATIVE_PACKAGE = '@tensorflow/tfjs-node-gpu';

export async function openEngine({ backend, threads = availableParallelism() }: EngineOptions = {}): Promise<Engine> {
  if (backend !== 'tensorflow') return onnx(threads);
  process.env.TF_CPP_MIN_LOG_LEVEL ??= '2';
  try {
    // It calls a function that Node no longer has. Only a training's own process comes here.
    Object.assign(util, { isNullOrUndefined: (value: unknown) => value === null || value === undefined });
    // `require`, unlike `import`, also looks in NODE_PATH, where a build shared between projects would be.
    createRequire(import.meta.url)(NATIVE_PACKAGE);
    tf.tidy(() => tf.sum(tf.ones([1])).dataSync());
  } catch (error) {
    throw new BisonError(
      'BAD_OPTION',
      `backend: ${NATIVE_PACKAGE} did not load (${reason(error).split('\n')[0]}). Install it, or use the onnx back end.`,
    );
  }
  return tensorflow;
}
