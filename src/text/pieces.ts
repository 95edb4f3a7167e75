import { Tokenizer } from '@huggingface/tokenizers';
import { memoize } from './memoize.js';

/** A text's sub-word pieces, with their character offsets. */
export interface Pieces {
  ids: number[];
  starts: number[];
  ends: number[];
}

/** Tokenizers never join pieces across these spaces. A longer run is cut, to keep the work linear. */
const CHUNK = /[^ \t\r\n]{1,4096}/gu;
/** How WordPiece, SentencePiece and byte-level BPE mark a piece's place in its word. */
const MARKER = /^(##(?=.)|▁|Ġ)/;
const PLAIN = /^[\x21-\x7e]*$/;

/** What survives any tokenizer's normalisation. */
function skeleton(text: string): string {
  if (PLAIN.test(text)) return text.toLowerCase();
  return text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\p{M}\p{C}\s\ufffd]/gu, '')
    .replaceAll('ς', 'σ');
}

/**
 * The library gives no offsets, so each piece is looked for in the chunk. An unknown piece takes the gap that it
 * leaves.
 */
function align(chunk: string, tokens: string[]): Omit<Pieces, 'ids'> {
  let letters = '';
  const origins: number[] = [];
  let index = 0;
  for (const character of chunk) {
    letters += skeleton(character);
    while (origins.length < letters.length) origins.push(index);
    index += character.length;
  }
  origins.push(chunk.length);

  const starts: number[] = [];
  let cursor = 0;
  let lost = false;
  for (const token of tokens) {
    const surface = skeleton(token.replace(MARKER, ''));
    const at: number = lost ? letters.indexOf(surface, cursor) : letters.startsWith(surface, cursor) ? cursor : -1;
    lost = at < 0;
    starts.push(origins[lost ? cursor : at]);
    cursor = lost ? Math.min(cursor + 1, letters.length) : at + surface.length;
  }
  return { starts, ends: starts.map((_, i) => starts[i + 1] ?? chunk.length) };
}

interface TokenizerJson {
  normalizer?: { type: string; lowercase?: boolean; handle_chinese_chars?: boolean } | null;
}

const RARE_HAN = /[\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;

/**
 * Rewrites a text so that the library cuts it as the reference tokenizer does. By itself it does not split at U+0085,
 * and for BERT it lower-cases a final Σ to ς and does not set apart Han beyond U+FFFF.
 */
function mender({ normalizer }: TokenizerJson): (text: string) => string {
  if (normalizer?.type !== 'BertNormalizer') return (text) => text.replaceAll('\u0085', ' ');
  return (text) => {
    const cased = normalizer.lowercase ? text.replaceAll('Σ', 'σ') : text;
    return normalizer.handle_chinese_chars ? cased.replace(RARE_HAN, ' $& ') : cased;
  };
}

/** A model's tokenizer, made fast by a cache of pieces per word. */
export class PieceTokenizer {
  /** The special tokens that open and close a text, such as [CLS] and [SEP]. */
  readonly opening: number[];
  readonly closing: number[];
  /** What a masked language model sees in place of a hidden piece. */
  readonly mask?: number;
  /** Each piece's number. */
  readonly vocabulary: () => Map<string, number>;
  private readonly chunk: (text: string) => Pieces;

  constructor(tokenizerJson: TokenizerJson) {
    const tokenizer = new Tokenizer(tokenizerJson, {});
    const mend = mender(tokenizerJson);
    this.chunk = memoize((text) => {
      const { ids, tokens } = tokenizer.encode(` ${mend(text)}`, { add_special_tokens: false });
      return { ids, ...(ids.length === 1 ? { starts: [0], ends: [text.length] } : align(text, tokens)) };
    });
    this.mask = tokenizer.token_to_id('[MASK]') ?? tokenizer.token_to_id('<mask>');
    this.vocabulary = () => tokenizer.get_vocab(true);
    const inner = tokenizer.encode('a', { add_special_tokens: false }).ids;
    const whole = tokenizer.encode('a').ids;
    const at = whole.indexOf(inner[0]);
    this.opening = whole.slice(0, at);
    this.closing = whole.slice(at + inner.length);
  }

  /** The pieces of a text, without special tokens. It may stop once it has `limit` of them. */
  pieces(text: string, limit = Number.POSITIVE_INFINITY): Pieces {
    const pieces: Pieces = { ids: [], starts: [], ends: [] };
    CHUNK.lastIndex = 0;
    for (let match = CHUNK.exec(text); match && pieces.ids.length < limit; match = CHUNK.exec(text)) {
      const { ids, starts, ends } = this.chunk(match[0]);
      for (let i = 0; i < ids.length; i++) {
        pieces.ids.push(ids[i]);
        pieces.starts.push(match.index + starts[i]);
        pieces.ends.push(match.index + ends[i]);
      }
    }
    return pieces;
  }
}
