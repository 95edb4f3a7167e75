import type { Architecture } from './config.js';
import { bison, type NetworkInput, type Operations, WORD_EMBEDDINGS } from './network.js';

/** The linear layer of every head but the masked language model's. */
export const CLASSIFIER = 'classifier';
/** The layers that score each piece of the vocabulary. They have only a bias: their weights are the word embeddings. */
export const [MLM_DECODER, SPELLING_DECODER] = ['cls.predictions', 'classifier.pieces'];
export const [MLM_DENSE, MLM_NORM] = ['dense', 'LayerNorm'].map((part) => `${MLM_DECODER}.transform.${part}`);

export const POOLER = 'pooler.dense';

export const withBias = (name: string) => [`${name}.weight`, `${name}.bias`];

/** The tensors of a masked language model's head. */
export const MLM_HEAD = [...withBias(MLM_DENSE), ...withBias(MLM_NORM), `${MLM_DECODER}.bias`];

/** BERT's guess at what stood where these states are: a logit for each piece. */
export function mlmLogits<T>(ops: Operations<T>, states: T): T {
  return ops.linear(ops.layerNorm(ops.gelu(ops.linear(states, MLM_DENSE)), MLM_NORM), MLM_DECODER, WORD_EMBEDDINGS);
}

/** A head's logits for each token. It is linear, so a word's or a whole query's logits are the mean of their tokens'. */
export function tokenLogits<T>(
  ops: Operations<T>,
  { architecture }: { architecture: Architecture },
  input: NetworkInput<T>,
): T {
  return ops.linear(bison(ops, architecture, input), CLASSIFIER);
}

/** A cross-encoder's logit for each pair of a query and a document. A pair's segments are BERT's two token types. */
export function pairLogits<T>(
  ops: Operations<T>,
  { architecture }: { architecture: Architecture },
  input: NetworkInput<T>,
): T {
  const first = ops.pool(bison(ops, architecture, { ...input, types: input.segments }), 'cls');
  return ops.linear(ops.tanh(ops.linear(first, POOLER)), CLASSIFIER);
}
