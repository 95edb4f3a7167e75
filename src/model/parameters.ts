import { type Architecture, unsupported } from './config.js';
import { MLM_DECODER, MLM_DENSE, MLM_NORM, withBias } from './heads.js';
import { gateName, POOLING_POWER, SEGMENT_EMBEDDINGS } from './network.js';
import type { Tensor } from './safetensors.js';

/** A network's tensors, by their names in a BERT checkpoint. */
export type Parameters = Map<string, Tensor>;

/** Small enough to leave a pretrained encoder's ranking intact. */
export const INITIAL_GATE = 0.05;

/** The rows of the segment table: the query, the paper's four fields, and every other field an index may have. */
const SEGMENTS = 256;

const RENAMES: [RegExp, string][] = [
  [/^(bert|distilbert)\./, ''],
  [/\.gamma$/, '.weight'],
  [/\.beta$/, '.bias'],
  [/^transformer\./, 'encoder.'],
  [/\.q_lin\./, '.self.query.'],
  [/\.k_lin\./, '.self.key.'],
  [/\.v_lin\./, '.self.value.'],
  [/\.out_lin\./, '.output.dense.'],
  [/\.sa_layer_norm\./, '.attention.output.LayerNorm.'],
  [/\.ffn\.lin1\./, '.intermediate.dense.'],
  [/\.ffn\.lin2\./, '.output.dense.'],
  [/\.output_layer_norm\./, '.output.LayerNorm.'],
  [/^vocab_transform/, MLM_DENSE],
  [/^vocab_layer_norm/, MLM_NORM],
  [/^vocab_projector/, MLM_DECODER],
];

export function filled(shape: number[], value: number): Tensor {
  return { shape, data: new Float32Array(shape.reduce((a, b) => a * b)).fill(value) };
}

const LAYER_PARTS = [
  ...['self.query', 'self.key', 'self.value', 'output.dense', 'output.LayerNorm'].map((part) => `attention.${part}`),
  'intermediate.dense',
  'output.dense',
  'output.LayerNorm',
];

/** What a network of this depth cannot do without. */
function parameterNames(layers: number): string[] {
  return [
    ...['word', 'position', 'token_type', 'segment'].map((table) => `embeddings.${table}_embeddings.weight`),
    ...withBias('embeddings.LayerNorm'),
    ...Array.from({ length: layers }, (_, layer) => [
      gateName(layer),
      ...LAYER_PARTS.flatMap((part) => withBias(`encoder.layer.${layer}.${part}`)),
    ]).flat(),
  ];
}

/**
 * The network's part of a checkpoint's tensors under BERT's names, with starting values for those that only BISON has,
 * and as much of `head` as is there.
 */
export function bisonParameters(
  model: string,
  tensors: Map<string, Tensor>,
  { layers, heads, hidden }: Architecture,
  gate: number,
  head: string[] = [],
): Parameters {
  const parameters = new Map([
    [SEGMENT_EMBEDDINGS, filled([SEGMENTS, hidden], 0)],
    // DistilBERT has no token types.
    ['embeddings.token_type_embeddings.weight', filled([2, hidden], 0)],
  ]);
  for (let layer = 0; layer < layers; layer++) parameters.set(gateName(layer), filled([heads], gate));
  for (const [name, tensor] of tensors) {
    parameters.set(
      RENAMES.reduce((renamed, [from, to]) => renamed.replace(from, to), name),
      tensor,
    );
  }
  const names = parameterNames(layers);
  const missing = names.find((name) => !parameters.has(name));
  if (missing) throw unsupported(model, `its weights lack ${missing}`);
  const wanted = new Set([...names, POOLING_POWER, ...head]);
  return new Map([...parameters].filter(([name]) => wanted.has(name)));
}
