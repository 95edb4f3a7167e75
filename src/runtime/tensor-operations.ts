import type { Architecture } from '../model/config.js';
import type { Operations } from '../model/network.js';
import * as tf from './tensorflow.js';

/** Added to a logit, it takes that out of a softmax. */
export const MASKED = -1e4;

type Gradient = (dy: tf.Tensor, saved: tf.Tensor[]) => tf.Tensor;

/** A function with a gradient in closed form, which takes half the passes that the chain rule would. */
export function differentiable(
  forward: (x: tf.Tensor) => [value: tf.Tensor, ...saved: tf.Tensor[]],
  gradFunc: Gradient,
) {
  return tf.customGrad((x, save) => {
    const [value, ...saved] = forward(x as tf.Tensor);
    (save as tf.GradSaveFunc)(saved);
    return { value, gradFunc };
  });
}

export const stopGradient = differentiable((x) => [tf.clone(x)], tf.zerosLike);

/** Of each row of a matrix, without overflow. */
export const logSumExp = differentiable(
  (x) => {
    const largest = tf.max(x, 1, true);
    const odds = tf.exp(tf.sub(x, largest));
    const sum = tf.sum(odds, 1, true);
    return [tf.add(tf.log(sum), largest), odds, sum];
  },
  (dy, [odds, sum]) => tf.mul(odds, tf.div(dy, sum)),
);

const gelu = differentiable(
  (x) => {
    const cdf = tf.add(tf.mul(tf.erf(tf.mul(x, Math.SQRT1_2)), 0.5), 0.5);
    return [tf.mul(x, cdf), x, cdf];
  },
  (dy, [x, cdf]) => {
    const density = tf.exp(tf.sub(-0.5 * Math.log(2 * Math.PI), tf.mul(tf.square(x), 0.5)));
    return tf.mul(dy, tf.add(cdf, tf.mul(x, density)));
  },
);

const rowMean = (x: tf.Tensor) => tf.mean(x, -1, true);

const standardize = (epsilon: number) =>
  differentiable(
    (x) => {
      const centred = tf.sub(x, rowMean(x));
      const factor = tf.rsqrt(tf.add(rowMean(tf.square(centred)), epsilon));
      const y = tf.mul(centred, factor);
      return [y, y, factor];
    },
    (dy, [y, factor]) => tf.mul(tf.sub(tf.sub(dy, rowMean(dy)), tf.mul(y, rowMean(tf.mul(dy, y)))), factor),
  );

/** A batched product does not sum its gradient over a broadcast dimension, so products take matrices. */
const asMatrix = (x: tf.Tensor) => tf.reshape(x, [-1, x.shape.at(-1) as number]);

/** Reads the network as TF.js tensors, which gives it gradients. */
export class TensorOperations implements Operations<tf.Tensor> {
  private dropped = 0;

  constructor(
    private readonly parameters: (name: string) => tf.Tensor | undefined,
    private readonly architecture: Architecture,
    /** `members` is [texts, all tokens]: what each token adds to each text. `keep` gives the nth dropout mask. */
    private readonly batch: { members: tf.Tensor; keep: (n: number) => tf.Tensor | undefined },
  ) {}

  readonly scalar = (value: number): tf.Tensor => tf.scalar(value);
  readonly add = (a: tf.Tensor, b: tf.Tensor): tf.Tensor => tf.add(a, b);
  readonly multiply = (a: tf.Tensor, b: tf.Tensor): tf.Tensor => tf.mul(a, b);
  readonly log = (x: tf.Tensor): tf.Tensor => tf.log(x);
  readonly exp = (x: tf.Tensor): tf.Tensor => tf.exp(x);
  readonly tanh = (x: tf.Tensor): tf.Tensor => tf.tanh(x);
  readonly gelu = (x: tf.Tensor): tf.Tensor => gelu(x);

  has(name: string): boolean {
    return this.parameters(name) !== undefined;
  }

  parameter(name: string): tf.Tensor {
    return this.parameters(name) as tf.Tensor;
  }

  spreadOverHeads(name: string): tf.Tensor {
    const { heads, hidden } = this.architecture;
    return tf.reshape(tf.mul(tf.reshape(this.parameter(name), [heads, 1]), tf.ones([hidden / heads])), [hidden]);
  }

  gather(table: string, ids: tf.Tensor): tf.Tensor {
    return tf.reshape(tf.gather(this.parameter(table), tf.reshape(ids, [-1])), [...ids.shape, -1]);
  }

  dropout(x: tf.Tensor): tf.Tensor {
    const mask = this.batch.keep(this.dropped++);
    return mask ? tf.mul(x, mask) : x;
  }

  linear(x: tf.Tensor, name: string, matrix = `${name}.weight`): tf.Tensor {
    const product = tf.matMul(asMatrix(x), this.parameter(matrix), false, true);
    return tf.reshape(tf.add(product, this.parameter(`${name}.bias`)), [...x.shape.slice(0, -1), -1]);
  }

  layerNorm(x: tf.Tensor, name: string): tf.Tensor {
    const scaled = tf.mul(standardize(this.architecture.epsilon)(asMatrix(x)), this.parameter(`${name}.weight`));
    return tf.reshape(tf.add(scaled, this.parameter(`${name}.bias`)), x.shape);
  }

  attention(
    query: tf.Tensor,
    key: tf.Tensor,
    value: tf.Tensor,
    { keyBias, mask }: { keyBias?: tf.Tensor; mask?: tf.Tensor },
  ): tf.Tensor {
    const { heads, hidden } = this.architecture;
    const [rows, tokens] = query.shape as number[];
    const byHead = (x: tf.Tensor) => tf.transpose(tf.reshape(x, [rows, tokens, heads, -1]), [0, 2, 1, 3]);
    let logits = tf.matMul(byHead(tf.mul(query, Math.sqrt(heads / hidden))), byHead(key), false, true);
    if (keyBias) logits = tf.add(logits, tf.reshape(tf.transpose(keyBias, [0, 2, 1]), [rows, heads, 1, tokens]));
    if (mask) logits = tf.add(logits, mask);
    return tf.reshape(tf.transpose(tf.matMul(tf.softmax(logits), byHead(value)), [0, 2, 1, 3]), query.shape);
  }

  pool(states: tf.Tensor): tf.Tensor {
    return this.poolBy(this.batch.members, states);
  }

  poolBy(members: tf.Tensor, states: tf.Tensor): tf.Tensor {
    return tf.matMul(members, asMatrix(states));
  }
}
