import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { syncFolder } from '../../index/files.js';
import type { Checkpoint } from './checkpoint.js';
import type { Parameters } from './parameters.js';
import { formatSafetensors } from './safetensors.js';

/** One tower in memory, where it can be trained. `folder` is where its tokenizer is. */
export interface Model extends Pick<Checkpoint, 'architecture' | 'pooling' | 'prefixes' | 'fields' | 'folder'> {
  parameters: Parameters;
}

/** `gate` is the gates' value if the checkpoint has none of its own. */
export async function loadModel(checkpoint: Checkpoint, gate: number, head?: string[]): Promise<Model> {
  const { architecture, pooling, prefixes, fields, folder } = checkpoint;
  return { architecture, pooling, prefixes, fields, folder, parameters: await checkpoint.parameters(gate, head) };
}

/** Writes a tower as a BERT checkpoint in sentence-transformers' layout, and waits until it is on disk. */
export async function saveModel(out: string, model: Model): Promise<void> {
  const { architecture, pooling, prefixes, fields, parameters } = model;
  const rows = (name: string) => parameters.get(`${name}.weight`)?.shape[0];
  const json = (value: unknown) => `${JSON.stringify(value, undefined, 2)}\n`;
  const files = {
    'model.safetensors': formatSafetensors(parameters),
    'tokenizer.json': await readFile(join(model.folder, 'tokenizer.json')),
    '1_Pooling/config.json': json({
      word_embedding_dimension: architecture.hidden,
      pooling_mode_mean_tokens: pooling === 'mean',
      pooling_mode_cls_token: pooling === 'cls',
    }),
    'config_sentence_transformers.json': json({ prompts: prefixes }),
    // Last, because a folder is a model once it has this.
    'config.json': json({
      model_type: 'bert',
      num_hidden_layers: architecture.layers,
      num_attention_heads: architecture.heads,
      hidden_size: architecture.hidden,
      intermediate_size: rows('encoder.layer.0.intermediate.dense'),
      vocab_size: rows('embeddings.word_embeddings'),
      max_position_embeddings: architecture.positions,
      layer_norm_eps: architecture.epsilon,
      bison_weighting: architecture.weighting,
      bison_fields: fields,
    }),
  };
  for (const [name, content] of Object.entries(files)) {
    const path = join(out, name);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content, { flush: true });
    syncFolder(dirname(path));
  }
}
