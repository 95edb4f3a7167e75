import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import util from 'node:util';
import { BisonError, reason } from '../../index/errors.js';
import type { Tensor } from '../model/safetensors.js';
import { checkDevice, type Hardware, TUNING } from './devices.js';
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
export interface Engine {
  /** `constants` are inputs that stay the same from run to run. */
  compile(computation: Computation, constants?: Feeds): Program;
  chunkTokens: number;
}

export interface EngineOptions extends Hardware {
  backend?: 'onnx' | 'tensorflow';
}

const tensorsOf = (feeds: Feeds) =>
  Object.fromEntries(Object.entries(feeds).map(([name, { shape, data }]) => [name, tf.tensor(data, shape)]));

const onnx =
  (hardware: Hardware): Engine['compile'] =>
  (computation, constants = {}) => {
    // A GPU keeps what is part of the graph. The CPU reads its inputs where they lie, and would only make a copy.
    const [built, fed] = hardware.device === 'cpu' ? [{}, constants] : [constants, {}];
    const whole: Computation = (inputs) => computation({ ...tensorsOf(built), ...inputs });
    let loaded: Awaited<ReturnType<typeof loadGraph>> | undefined;
    return {
      async run(changing) {
        const feeds = { ...fed, ...changing };
        loaded ??= await loadGraph(await trace(whole, feeds, hardware.device), hardware);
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

const tensorflow: Engine['compile'] = (computation, constants) => ({
  async run(feeds) {
    await tf.setBackend('tensorflow');
    const outputs: Outputs = {};
    tf.tidy(() => {
      for (const [name, tensor] of Object.entries(computation(tensorsOf({ ...constants, ...feeds })))) {
        outputs[name] = { shape: tensor.shape, data: tensor.dataSync<'float32'>() };
      }
    });
    return outputs;
  },
  release: async () => {},
});

const NATIVE_PACKAGE = '@tensorflow/tfjs-node-gpu';

export async function openEngine(options: EngineOptions = {}): Promise<Engine> {
  const { backend, threads = availableParallelism(), device = 'cpu' } = options;
  const { chunkTokens } = TUNING[device];
  if (backend === 'tensorflow' && device !== 'cpu')
    throw new BisonError('BAD_OPTION', 'device: TensorFlow chooses its own. Leave it out, or use the onnx back end.');
  await checkDevice(device);
  if (backend !== 'tensorflow') return { compile: onnx({ threads, device }), chunkTokens };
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
  return { compile: tensorflow, chunkTokens };
}
