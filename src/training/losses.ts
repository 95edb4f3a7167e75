import { differentiable, logSumExp, MASKED, stopGradient } from '../runtime/tensor-operations.js';
import * as tf from '../runtime/tensorflow.js';
import type { Recipe } from './recipe.js';

/** Matrices have a row for each query and a column for each document. */
export interface Scoring {
  cosines: tf.Tensor;
  /** Each positive pair's share of the loss. All of them add up to 1. */
  targets: tf.Tensor;
  /** 1 where the document may serve as a negative for the query. */
  negatives: tf.Tensor;
  scale: tf.Tensor;
  bias: tf.Tensor;
  /** The share of the negatives' weight that goes by how competitive they are, and not evenly. */
  hardness: tf.Tensor;
}

const rowSum = (x: tf.Tensor) => tf.sum(x, 1, true);
const onlyNegatives = (logits: tf.Tensor, negatives: tf.Tensor) => tf.add(logits, tf.mul(tf.sub(1, negatives), MASKED));

/** Softmax NCE. Each positive competes with the negatives, and never with another positive. */
function softmax({ cosines, targets, negatives, scale }: Scoring): tf.Tensor {
  const logits = tf.mul(cosines, scale);
  return tf.sum(tf.mul(targets, tf.softplus(tf.sub(logSumExp(onlyNegatives(logits, negatives)), logits))));
}

/**
 * The paper's cross entropy of sigmoid(w s + b). A query's negatives weigh as much in all as its positives. From a poor
 * start the hardest alone would collapse every vector to one point, so they share that weight with all the rest.
 */
function sigmoid({ cosines, targets, negatives, scale, bias, hardness }: Scoring): tf.Tensor {
  const scaled = tf.mul(cosines, scale);
  const logits = tf.add(scaled, bias);
  const [even, rivals] = [tf.zerosLike(scaled), scaled].map((x) => tf.softmax(onlyNegatives(x, negatives)));
  const mixed = tf.add(even, tf.mul(hardness, tf.sub(rivals, even)));
  const shares = stopGradient(tf.mul(tf.mul(mixed, negatives), rowSum(targets)));
  return tf.sum(tf.add(tf.mul(targets, tf.softplus(tf.neg(logits))), tf.mul(shares, tf.softplus(logits))));
}

export const RANKING_LOSSES: Record<Recipe['loss'], (scoring: Scoring) => tf.Tensor> = { softmax, sigmoid };

/** Scales each row to unit length, and leaves a row of zeros alone. */
export function unitRows(vectors: tf.Tensor): tf.Tensor {
  return tf.mul(vectors, tf.rsqrt(tf.add(rowSum(tf.square(vectors)), 1e-12)));
}

/** Of each row of logits, given a column with the number of its class. A row may be as long as the vocabulary. */
export function crossEntropy(logits: tf.Tensor, classes: tf.Tensor): tf.Tensor {
  const numbers = tf.tensor(Float32Array.from(Array(logits.shape[1]).keys()));
  return differentiable(
    (x) => {
      const [chances, wanted] = [tf.softmax(x), tf.cast(tf.equal(classes, numbers), 'float32')];
      return [tf.neg(tf.log(tf.add(rowSum(tf.mul(chances, wanted)), 1e-30))), chances, wanted];
    },
    (dy, [chances, wanted]) => tf.mul(tf.sub(chances, wanted), dy),
  )(logits);
}

/** Of a column of logits, given 1 or 0 for each. */
export function binaryCrossEntropy(logits: tf.Tensor, labels: tf.Tensor): tf.Tensor {
  return tf.sub(tf.softplus(logits), tf.mul(labels, logits));
}
