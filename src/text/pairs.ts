import type { Features } from './features.js';
import type { FieldText } from './fields.js';
import { layOut } from './passages.js';
import type { PieceTokenizer } from './pieces.js';

/** The length that cross-encoders are trained on. */
const PAIR_TOKENS = 512;
/** Of a longer document, only the windows that have most of the query's pieces are read. */
const MOST_WINDOWS = 8;

/**
 * A cross-encoder's inputs for one query: [CLS] query [SEP] document [SEP], once for each window of the document. The
 * segments are BERT's token types.
 */
export function pairsFor(
  tokenizer: PieceTokenizer,
  positions: number,
  query: string,
): (fields: Omit<FieldText, 'tokens'>[]) => Features[] {
  const { opening, closing } = tokenizer;
  const tokens = Math.min(positions, PAIR_TOKENS);
  const asked = tokenizer.pieces(query).ids.slice(0, tokens / 2);
  const first = [...opening, ...asked, ...closing];
  const wanted = new Set(asked);

  return (fields) => {
    const pieced = fields.map((field) => ({ ...field, tokens: [], pieces: tokenizer.pieces(field.text) }));
    return layOut(pieced, tokens - first.length - closing.length, Number.POSITIVE_INFINITY)
      .map((spans) => spans.flatMap(({ source, from, to }) => source.pieces.ids.slice(from, to)))
      .map((window) => ({ window, shared: new Set(window.filter((id) => wanted.has(id))).size }))
      .sort((a, b) => b.shared - a.shared)
      .slice(0, MOST_WINDOWS)
      .map(({ window }) => {
        const ids = [...first, ...window, ...closing];
        return { ids, segments: ids.map((_, i) => Number(i >= first.length)), weights: ids.map(() => 1) };
      });
  };
}
