import { seeded, VOCABULARY } from './random.js';

export const TINY = { layers: 2, heads: 4, hidden: 32, inner: 48, positions: 160 };
export type Weights = Record<string, { shape: number[]; data: Float32Array }>;

const PIECES = ['[MASK]', '[UNK]', '[CLS]', '[SEP]', ...VOCABULARY];

/** Random weights for a small BERT, so that tests of storage and search can have thousands of vectors in a second. */
export function tinyWeights(seed = 1): Weights {
  const random = seeded(seed);
  const { layers, hidden, inner, positions } = TINY;
  const weights: Weights = {};
  const put = (name: string, shape: number[], spread: number, centre = 0) => {
    const length = shape.reduce((a, b) => a * b);
    weights[name] = { shape, data: Float32Array.from({ length }, () => centre + (random() - 0.5) * spread) };
  };
  const linear = (name: string, outputs: number, inputs: number) => {
    put(`${name}.weight`, [outputs, inputs], 0.6);
    put(`${name}.bias`, [outputs], 0.1);
  };
  const norm = (name: string) => {
    put(`${name}.weight`, [hidden], 0.2, 1);
    put(`${name}.bias`, [hidden], 0.1);
  };
  put('embeddings.word_embeddings.weight', [PIECES.length, hidden], 2);
  put('embeddings.position_embeddings.weight', [positions, hidden], 0.2);
  put('embeddings.token_type_embeddings.weight', [2, hidden], 0.2);
  norm('embeddings.LayerNorm');
  for (let layer = 0; layer < layers; layer++) {
    const name = `encoder.layer.${layer}`;
    for (const part of ['self.query', 'self.key', 'self.value', 'output.dense'])
      linear(`${name}.attention.${part}`, hidden, hidden);
    norm(`${name}.attention.output.LayerNorm`);
    linear(`${name}.intermediate.dense`, inner, hidden);
    linear(`${name}.output.dense`, hidden, inner);
    norm(`${name}.output.LayerNorm`);
  }
  return weights;
}

export function safetensors(tensors: Record<string, { shape: number[]; data: ArrayBufferView; dtype?: string }>) {
  const header = {};
  let offset = 0;
  for (const [name, { shape, data, dtype = 'F32' }] of Object.entries(tensors)) {
    header[name] = { dtype, shape, data_offsets: [offset, offset + data.byteLength] };
    offset += data.byteLength;
  }
  const json = Buffer.from(JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeUInt32LE(json.length);
  return Buffer.concat([length, json, ...Object.values(tensors).map(({ data }) => Buffer.from(data.buffer))]);
}

export function tinyModelFiles(weights = tinyWeights(), config = {}) {
  return {
    'config.json': JSON.stringify({
      model_type: 'bert',
      num_hidden_layers: TINY.layers,
      num_attention_heads: TINY.heads,
      hidden_size: TINY.hidden,
      max_position_embeddings: TINY.positions,
      ...config,
    }),
    'tokenizer.json': JSON.stringify({
      added_tokens: [],
      normalizer: { type: 'BertNormalizer', lowercase: true },
      pre_tokenizer: { type: 'BertPreTokenizer' },
      post_processor: { type: 'BertProcessing', cls: ['[CLS]', 2], sep: ['[SEP]', 3] },
      decoder: null,
      model: {
        type: 'WordPiece',
        unk_token: '[UNK]',
        continuing_subword_prefix: '##',
        vocab: Object.fromEntries(PIECES.map((piece, id) => [piece, id])),
      },
    }),
    'model.safetensors': safetensors(weights),
  };
}
