import type { Architecture, Pooling } from './config.js';

/**
 * All that the network needs from a tensor library. Parameters go by their names in a BERT checkpoint.
 * Activations are [batch, tokens, width], and element-wise operations broadcast.
 */
export interface Operations<T> {
  scalar(value: number): T;
  has(name: string): boolean;
  parameter(name: string): T;
  /** A parameter with one value per head, each repeated across its head's columns. */
  spreadOverHeads(name: string): T;
  gather(table: string, ids: T): T;
  add(a: T, b: T): T;
  multiply(a: T, b: T): T;
  log(x: T): T;
  exp(x: T): T;
  tanh(x: T): T;
  gelu(x: T): T;
  /** Does nothing except in training. */
  dropout(x: T): T;
  /** `weights` names a matrix that is shared with another layer. */
  linear(x: T, name: string, weights?: string): T;
  layerNorm(x: T, name: string): T;
  /** Multi-head softmax(QK' / sqrt(d) + keyBias + mask) V, where `keyBias` is [batch, tokens, heads]. */
  attention(query: T, key: T, value: T, extra: { keyBias?: T; mask?: T }): T;
  pool(states: T, pooling: Pooling): T;
}

export interface NetworkInput<T> {
  /** Pieces, their positions, BERT's token types and BISON's field segments: integers, [batch, tokens]. */
  ids: T;
  positions: T;
  types: T;
  segments: T;
  /** Each piece's word weight, [batch, tokens, 1]. A weight of 1 is neutral. */
  weights: T;
  /** Added to the logits, [batch, 1, tokens, tokens]. It keeps padding out, and texts that share a row apart. */
  mask?: T;
}

export const WORD_EMBEDDINGS = 'embeddings.word_embeddings.weight';
export const SEGMENT_EMBEDDINGS = 'embeddings.segment_embeddings.weight';
/** How strongly word weights count in pooling. A model without it pools its tokens evenly. */
export const POOLING_POWER = 'pooler.power';

export function gateName(layer: number): string {
  return `encoder.layer.${layer}.attention.self.gate`;
}

/** Each text's vector, not yet of unit length. */
export function textVectors<T>(
  ops: Operations<T>,
  { architecture, pooling }: { architecture: Architecture; pooling: Pooling },
  input: NetworkInput<T>,
): T {
  return ops.pool(forPooling(ops, bison(ops, architecture, input), input), pooling);
}

/** Each token's state, scaled by its say in the text's vector. */
export function forPooling<T>(ops: Operations<T>, states: T, { weights }: NetworkInput<T>): T {
  if (!ops.has(POOLING_POWER)) return states;
  return ops.multiply(states, ops.exp(ops.multiply(logWeights(ops, weights), ops.parameter(POOLING_POWER))));
}

/** The BISON encoder: every token's state after the last layer. With all gates at 0 it is BERT. */
export function bison<T>(ops: Operations<T>, architecture: Architecture, input: NetworkInput<T>): T {
  const attend = weightedSelfAttention(ops, architecture, input);
  let x = ops.dropout(embed(ops, input));
  for (let layer = 0; layer < architecture.layers; layer++) {
    const name = `encoder.layer.${layer}`;
    const attended = ops.linear(attend(x, layer), `${name}.attention.output.dense`);
    x = ops.layerNorm(ops.add(ops.dropout(attended), x), `${name}.attention.output.LayerNorm`);
    const fed = ops.linear(ops.gelu(ops.linear(x, `${name}.intermediate.dense`)), `${name}.output.dense`);
    x = ops.layerNorm(ops.add(ops.dropout(fed), x), `${name}.output.LayerNorm`);
  }
  return x;
}

function embed<T>(ops: Operations<T>, input: NetworkInput<T>): T {
  const embeddings = [
    ops.gather(WORD_EMBEDDINGS, input.ids),
    ops.gather('embeddings.position_embeddings.weight', input.positions),
    ops.gather('embeddings.token_type_embeddings.weight', input.types),
    ops.gather(SEGMENT_EMBEDDINGS, input.segments),
  ];
  return ops.layerNorm(
    embeddings.reduce((sum, embedding) => ops.add(sum, embedding)),
    'embeddings.LayerNorm',
  );
}

/** Smoothed, so that a stop word's is finite and a neutral weight's is still 0. */
function logWeights<T>(ops: Operations<T>, weights: T): T {
  return ops.log(ops.multiply(ops.add(weights, ops.scalar(0.25)), ops.scalar(1 / 1.25)));
}

/**
 * The paper multiplies logit (i, j) by w_j. Raw weights wreck a pretrained encoder, so each head has a gate, and the
 * factor is 1 + gate (w_j - 1). Scaling key j has that effect and leaves the attention operator fused.
 * The other form adds gate log((w_j + 0.25) / 1.25) to the logit.
 */
function weightedSelfAttention<T>(ops: Operations<T>, { weighting }: Architecture, { weights, mask }: NetworkInput<T>) {
  const signal = weighting === 'add' ? logWeights(ops, weights) : ops.add(weights, ops.scalar(-1));

  return (x: T, layer: number): T => {
    const [query, key, value] = ['query', 'key', 'value'].map((part) =>
      ops.linear(x, `encoder.layer.${layer}.attention.self.${part}`),
    );
    if (weighting === 'add') {
      return ops.attention(query, key, value, { keyBias: ops.multiply(signal, ops.parameter(gateName(layer))), mask });
    }
    const factor = ops.add(ops.multiply(signal, ops.spreadOverHeads(gateName(layer))), ops.scalar(1));
    return ops.attention(query, ops.multiply(key, factor), value, { mask });
  };
}
