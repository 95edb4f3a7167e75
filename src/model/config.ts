import { z } from 'zod';
import { BisonError, quote } from '../../index/errors.js';

/** The shape of a network, whichever family its checkpoint came from. */
export interface Architecture {
  layers: number;
  heads: number;
  hidden: number;
  /** The longest sequence that the position embeddings cover. */
  positions: number;
  epsilon: number;
  /**
   * Whether a word's weight, over its text's mean, multiplies its attention logits or its logarithm is added to them.
   * `raw` is the paper's own form, which multiplies by the weight as it is.
   */
  weighting: 'multiply' | 'add' | 'raw';
}

export type Pooling = 'mean' | 'cls';

const size = z.int().positive();
const weighting = z.enum(['multiply', 'add', 'raw']).default('multiply');

const bert = z
  .object({
    num_hidden_layers: size,
    num_attention_heads: size,
    hidden_size: size,
    max_position_embeddings: size,
    layer_norm_eps: z.number().default(1e-12),
    hidden_act: z.literal('gelu').optional(),
    position_embedding_type: z.literal('absolute').optional(),
    bison_weighting: weighting,
  })
  .transform((config) => ({
    layers: config.num_hidden_layers,
    heads: config.num_attention_heads,
    hidden: config.hidden_size,
    positions: config.max_position_embeddings,
    epsilon: config.layer_norm_eps,
    weighting: config.bison_weighting,
  }));

const distilbert = z
  .object({
    n_layers: size,
    n_heads: size,
    dim: size,
    max_position_embeddings: size,
    activation: z.literal('gelu').optional(),
    bison_weighting: weighting,
  })
  .transform((config) => ({
    layers: config.n_layers,
    heads: config.n_heads,
    hidden: config.dim,
    positions: config.max_position_embeddings,
    epsilon: 1e-12,
    weighting: config.bison_weighting,
  }));

const families = new Map<unknown, z.ZodType<Architecture>>([
  ['bert', bert],
  ['distilbert', distilbert],
]);

export function unsupported(model: string, cause: string): BisonError {
  return new BisonError(
    'MODEL_UNSUPPORTED',
    `${model}: ${cause}. Choose a bert or distilbert model with safetensors weights, such as intfloat/e5-small-v2.`,
  );
}

/** Reads a checkpoint's config.json. */
export function parseArchitecture(model: string, config: unknown): Architecture {
  const type = z.object({ model_type: z.string() }).safeParse(config).data?.model_type;
  const family = families.get(type);
  if (!family) throw unsupported(model, `models of type ${quote(type ?? 'unknown')} are not supported`);
  const { data, error } = family.safeParse(config);
  if (error) throw unsupported(model, `"${error.issues[0].path.join('.')}" in config.json has an unsupported value`);
  return data;
}

/** The names of the fields that a trained model's segment embeddings stand for, by field number. */
export function parseFields(config: unknown): string[] {
  return z.object({ bison_fields: z.array(z.string()) }).safeParse(config).data?.bison_fields ?? [];
}

/** Whether a checkpoint gives a text a score or a class, as a cross-encoder does, and not a vector. */
export function parseClassifies(config: unknown): boolean {
  const names = z.object({ architectures: z.array(z.string()) }).safeParse(config).data?.architectures ?? [];
  return names.some((name) => name.endsWith('ForSequenceClassification'));
}

/** Reads sentence-transformers' modules.json and pooling configuration. A plain checkpoint has neither. */
export function parsePooling(model: string, modules: unknown, pooling: unknown): Pooling {
  for (const { type } of z
    .array(z.object({ type: z.string() }))
    .catch([])
    .parse(modules)) {
    if (!/\.(Transformer|Pooling|Normalize)$/.test(type))
      throw unsupported(model, `its module ${type} is not supported`);
  }
  const modes = Object.entries(pooling ?? {})
    .filter(([key, value]) => key.startsWith('pooling_mode') && value)
    .map(([key, value]) => (value === true ? key.slice('pooling_mode_'.length) : value))
    .join('+');
  if (['', 'mean', 'mean_tokens'].includes(modes)) return 'mean';
  if (['cls', 'cls_token'].includes(modes)) return 'cls';
  throw unsupported(model, `its pooling, ${modes}, is not supported`);
}

/** The text that a model expects before a query and before a document. */
export interface Prefixes {
  query: string;
  document: string;
}

/** Reads the prompts of config_sentence_transformers.json. E5 needs prompts but states none, so it goes by name. */
export function parsePrefixes(name: string, config: unknown): Prefixes {
  const prompts = z.object({ prompts: z.record(z.string(), z.string()) }).safeParse(config).data?.prompts;
  const e5 = /(^|[-_])e5([-_]|$)/i.test(name);
  return {
    query: prompts?.query || (e5 ? 'query: ' : ''),
    document: prompts?.document || prompts?.passage || (e5 ? 'passage: ' : ''),
  };
}
