import { type Architecture, unsupported } from './config.js';
import { gateName, SEGMENT_EMBEDDINGS } from './network.js';
import type { Tensor } from './safetensors.js';

/** Looks a parameter up by its name in a BERT checkpoint. */
export type Parameters = (name: string) => Tensor;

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
];

function filled(shape: number[], value: number): Tensor {
  return { shape, data: new Float32Array(shape.reduce((a, b) => a * b)).fill(value) };
}

/** A checkpoint's tensors under BERT's names, with starting values for those that only BISON has. */
export function bisonParameters(
  model: string,
  tensors: Map<string, Tensor>,
  { layers, heads, hidden }: Architecture,
  gate: number,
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
  return (name) => {
    const tensor = parameters.get(name);
    if (!tensor) throw unsupported(model, `its weights lack ${name}`);
    return tensor;
  };
}
