import { BisonError } from '../../index/errors.js';
import { pause } from '../../index/pace.js';
import type { Parameters } from '../model/parameters.js';
import type { Engine, Outputs } from '../runtime/engine.js';
import * as tf from '../runtime/tensorflow.js';
import type { Computation, Feeds, Tensors } from '../runtime/trace.js';
import type { TaskOptions } from '../task.js';
import { norm, type OPTIMIZERS, Optimizer, rateAt, type Schedule } from './optimizer.js';
import { epochOrder, type Random, randomFor } from './random.js';
import { type Position, type RunFile, restoreRun, saveRun } from './resume.js';

/** What an objective has to work with in one step. */
export interface Step {
  /** The nth of the examples that no step has used yet. */
  example(n: number): number;
  random: Random;
  progress: number;
  /** Computes the objective's outputs, without gradients. */
  forward(feeds: Feeds): Promise<Outputs>;
  /** Computes them too, and adds the gradients of the loss to the step's. */
  backward(feeds: Feeds): Promise<Outputs>;
}

/** What is to be learned. */
export interface Objective {
  /** The examples in an epoch. */
  size: number;
  /** Given the parameters and a batch's feeds by name, gives `loss` and anything else that `step` wants to see. */
  compute: Computation;
  /** Runs one batch, of at least one example. */
  step(step: Step): Promise<{ examples: number; tokens: number; loss: number }>;
}

export interface LoopOptions extends Schedule, TaskOptions {
  optimizer: (typeof OPTIMIZERS)[number];
  weightDecay: number;
  /** The longest that a step's whole gradient may be. */
  clip: number;
  epochs: number;
  /** Ends the run, and its schedule, sooner than the epochs would. */
  steps?: number;
  seed: number;
  /** What a parameter's learning rate is multiplied by. 0 freezes it. */
  pace(name: string): number;
  /** If the epochs would take longer, the schedule runs by the clock and ends with this many seconds. */
  seconds?: number;
  /** Where the run is saved now and then, and resumed from. */
  checkpoint?: RunFile;
}

export interface LoopResult extends Position {
  /** Of this call, as opposed to any that it resumed. */
  tokens: number;
  seconds: number;
}

const SAVE_SECONDS = 60;
/** How much of the reported loss is the latest step's. */
const SMOOTHING = 0.1;
const GRADIENT = 'gradient:';

export function trainingFailed(cause: string): BisonError {
  return new BisonError('TRAINING_FAILED', `training: ${cause}, so it was stopped. Lower the learning rate.`);
}

/** A computation that also gives its loss's gradient for each of the named inputs. */
export function withGradients(compute: Computation, names: string[]): Computation {
  return (inputs) => {
    let outputs: Tensors = {};
    const { grads } = tf.valueAndGrads(() => {
      outputs = compute(inputs);
      // Taking gradients frees every tensor but the loss.
      for (const tensor of Object.values(outputs)) tf.keep(tensor);
      return outputs.loss;
    })(names.map((name) => inputs[name]));
    const results = Object.entries(outputs).map(([name, tensor]) => [name, tf.clone(tensor)]);
    tf.dispose(outputs);
    return Object.fromEntries([...results, ...names.map((name, i) => [GRADIENT + name, grads[i]])]);
  };
}

function accumulate(sums: Map<string, Float32Array>, name: string, gradient: Float32Array): void {
  const sum = sums.get(name);
  if (sum) for (let i = 0; i < sum.length; i++) sum[i] += gradient[i];
  else sums.set(name, gradient);
}

/** The one training loop. It changes `parameters` in place. */
export async function optimize(
  engine: Engine,
  parameters: Parameters,
  objective: Objective,
  options: LoopOptions,
): Promise<LoopResult> {
  const { seed, checkpoint, signal, seconds = Number.POSITIVE_INFINITY } = options;
  const trained: Parameters = new Map([...parameters].filter(([name]) => options.pace(name) > 0));
  const optimizer = new Optimizer(options.optimizer, options.weightDecay);
  const position = { steps: 0, examples: 0, progress: 0, loss: 0 };
  const state = { position, parameters: trained, moments: optimizer.moments };
  if (checkpoint) await restoreRun(checkpoint, state);

  const weights = Object.fromEntries(trained);
  const frozen = Object.fromEntries([...parameters].filter(([name]) => !trained.has(name)));
  const forward = engine.compile((inputs) => objective.compute(inputs), frozen);
  const backward = engine.compile(
    withGradients((inputs) => objective.compute(inputs), [...trained.keys()]),
    frozen,
  );
  const order = epochOrder(objective.size, seed);
  const resumedAt = position.progress;
  const began = performance.now();
  const elapsed = () => (performance.now() - began) / 1000;
  const run = { tokens: 0, saved: 0, firstStep: 0 };

  async function advance(): Promise<void> {
    const gradients = new Map<string, Float32Array>();
    const { examples, tokens, loss } = await objective.step({
      example: (n) => order(position.examples + n),
      random: randomFor(seed, 'step', position.steps),
      progress: position.progress,
      forward: (feeds) => forward.run({ ...weights, ...feeds }),
      async backward(feeds) {
        const outputs = await backward.run({ ...weights, ...feeds });
        for (const name of trained.keys()) accumulate(gradients, name, outputs[GRADIENT + name].data);
        return outputs;
      },
    });
    const length = norm(gradients.values());
    if (!Number.isFinite(loss + length)) throw trainingFailed(`the loss is not finite at step ${position.steps + 1}`);

    position.steps++;
    position.examples += examples;
    // The first step is off the clock, since it includes the trace. So a run that has time enough is reproducible.
    run.firstStep ||= elapsed();
    const timed = seconds > run.firstStep ? (elapsed() - run.firstStep) / (seconds - run.firstStep) : 1;
    const counted = Math.max(
      position.examples / (options.epochs * objective.size),
      options.steps ? position.steps / options.steps : 0,
    );
    const progress = Math.min(1, Math.max(counted, resumedAt + (1 - resumedAt) * timed));
    const rate = rateAt((position.progress + progress) / 2, options);
    const clip = Math.min(1, options.clip / length);
    for (const [name, parameter] of trained) {
      const at = { step: position.steps, rate: rate * options.pace(name), clip };
      optimizer.update(name, parameter, gradients.get(name) as Float32Array, at);
    }
    position.progress = progress;
    run.tokens += tokens;
    position.loss += (position.steps > 1 ? SMOOTHING : 1) * (loss - position.loss);
  }

  try {
    while (position.progress < 1) {
      await advance();
      const { progress } = position;
      const secondsLeft = Math.min(seconds - elapsed(), (elapsed() * (1 - progress)) / (progress - resumedAt));
      options.onProgress?.({
        stage: 'training',
        done: 100 * progress,
        total: 100,
        loss: position.loss,
        secondsLeft: Math.max(0, secondsLeft),
      });
      await pause();
      if (checkpoint && (signal?.aborted || progress === 1 || elapsed() - run.saved > SAVE_SECONDS)) {
        await saveRun(checkpoint, state);
        run.saved = elapsed();
      }
      signal?.throwIfAborted();
    }
    return { ...position, tokens: run.tokens, seconds: elapsed() };
  } finally {
    await Promise.all([forward.release(), backward.release()]);
  }
}
