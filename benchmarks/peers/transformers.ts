import { AutoModel, AutoTokenizer, mean_pooling } from '@huggingface/transformers';

const MODEL = 'Xenova/all-MiniLM-L6-v2';

export type Encode = (texts: string[], tokens: number, batch: number) => Promise<Float32Array[]>;

/** Transformers.js with 8-bit weights. Texts are sorted by length, so that batches need little padding. */
export async function loadEncoder(threads?: number): Promise<Encode> {
  const tokenizer = await AutoTokenizer.from_pretrained(MODEL);
  const session_options = threads ? { intraOpNumThreads: threads } : {};
  const model = await AutoModel.from_pretrained(MODEL, { dtype: 'q8', session_options });
  return async (texts, tokens, batch) => {
    const order = [...texts.keys()].sort((a, b) => texts[a].length - texts[b].length);
    const vectors = new Array<Float32Array>(texts.length);
    for (let start = 0; start < order.length; start += batch) {
      const group = order.slice(start, start + batch);
      const inputs = tokenizer(
        group.map((i) => texts[i]),
        { padding: true, truncation: true, max_length: tokens },
      );
      const pooled = mean_pooling((await model(inputs)).last_hidden_state, inputs.attention_mask).normalize(2, -1);
      const [, width] = pooled.dims;
      for (const [row, i] of group.entries())
        vectors[i] = (pooled.data as Float32Array).slice(row * width, (row + 1) * width);
    }
    return vectors;
  };
}
