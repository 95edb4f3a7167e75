import type { FieldText } from './fields.js';
import { layOut, PASSAGE_TOKENS, type PiecedField, type Span } from './passages.js';
import type { PieceTokenizer } from './pieces.js';
import type { WordWeights } from './weights.js';

/** What the network reads of one text: a piece, a segment and a weight for each token. */
export interface Features {
  ids: number[];
  segments: number[];
  weights: number[];
}

/** Tokens from one up to another, of a text or of a whole pack. */
export interface TokenSpan {
  from: number;
  to: number;
}

const QUERY_TOKENS = 384;
/** A query, like a special token, is segment 0; a document's field n is segment n + 1. */
const QUERY_FIELD = -1;

/** A text of at most this many tokens. It loses its last pieces, and keeps its closing token. */
export function shortened({ ids, segments, weights }: Features, tokens: number): Features {
  const cut = (values: number[]) => values.toSpliced(tokens - 1, Math.max(0, values.length - tokens));
  return { ids: cut(ids), segments: cut(segments), weights: cut(weights) };
}

/** Whole-word weight sharing: each piece has the weight of the word that it starts in, and punctuation has none. */
function pieceWeights({ tokens, pieces }: PiecedField, weights: WordWeights): number[] {
  let next = 0;
  return pieces.starts.map((start, i) => {
    while (next < tokens.length && tokens[next].end <= start) next++;
    const token = tokens.at(next);
    const within = token && token.start < Math.max(pieces.ends[i], start + 1);
    return within && !token.word.stop ? (weights.get(token.word.term) ?? 0) : 0;
  });
}

/** Turns queries and documents into a model's features. */
export class Featurizer {
  private readonly openings: { query: number[]; document: number[] };

  constructor(
    readonly tokenizer: PieceTokenizer,
    prefixes: { query: string; document: string },
    /** The longest sequence that the model takes. */
    private readonly positions: number,
    /** Leave the weights as they are, and do not divide them by their mean. */
    private readonly raw = false,
  ) {
    const opening = (prefix: string) => [...tokenizer.opening, ...tokenizer.pieces(prefix).ids];
    this.openings = { query: opening(prefixes.query), document: opening(prefixes.document) };
  }

  /** One sequence, or several for a query of more than 384 tokens. */
  query(query: Omit<FieldText, 'field'>, weights: WordWeights): Features[] {
    const source = { ...query, field: QUERY_FIELD, pieces: this.tokenizer.pieces(query.text) };
    const passages = layOut([source], this.room(QUERY_TOKENS, this.openings.query), Number.POSITIVE_INFINITY);
    return this.assemble(passages, this.openings.query, weights);
  }

  /** How many tokens come before a query's first piece, and how many pieces `neutral` has room for. */
  get frame(): { offset: number; room: number } {
    return { offset: this.openings.query.length, room: this.room(PASSAGE_TOKENS, this.openings.query) };
  }

  /** Pieces as a query whose words all weigh the same, which is how heads and pre-training read them. */
  neutral(pieces: number[]): Features {
    const ids = [...this.openings.query, ...pieces, ...this.tokenizer.closing];
    return { ids, segments: ids.map(() => 0), weights: ids.map(() => 1) };
  }

  /** A sequence for each of a document's first `limit` passages. */
  document(fields: FieldText[], weights: WordWeights, limit: number): Features[] {
    return this.assemble(this.passages(fields, limit), this.openings.document, weights);
  }

  passages(fields: FieldText[], limit: number): Span[][] {
    const pieced = fields.map((field) => ({
      ...field,
      pieces: this.tokenizer.pieces(field.text, limit * PASSAGE_TOKENS),
    }));
    return layOut(pieced, this.room(PASSAGE_TOKENS, this.openings.document), limit);
  }

  private room(tokens: number, opening: number[]): number {
    return Math.min(tokens, this.positions) - opening.length - this.tokenizer.closing.length;
  }

  /**
   * Weights are divided by their mean, so that 1 is neutral. Special tokens have 1, as has all of a text without
   * weights.
   */
  private assemble(passages: Span[][], opening: number[], wordWeights: WordWeights): Features[] {
    const sources = new Set(passages.flat().map(({ source }) => source));
    const shared = new Map([...sources].map((source) => [source, pieceWeights(source, wordWeights)]));
    return passages.map((spans) => {
      const ids = [...opening];
      const segments = opening.map(() => 0);
      const weights = opening.map(() => 1);
      let sum = 0;
      for (const { source, from, to } of spans) {
        const raw = shared.get(source) as number[];
        for (let i = from; i < to; i++) {
          ids.push(source.pieces.ids[i]);
          segments.push(source.field + 1);
          weights.push(raw[i]);
          sum += raw[i];
        }
      }
      const mean = this.raw ? 1 : sum / (ids.length - opening.length);
      for (let i = opening.length; i < ids.length; i++) weights[i] = sum > 0 ? weights[i] / mean : 1;
      for (const id of this.tokenizer.closing) {
        ids.push(id);
        segments.push(0);
        weights.push(1);
      }
      return { ids, segments, weights };
    });
  }
}
