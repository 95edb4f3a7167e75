export interface Word {
  /** Folded, but not stemmed. */
  text: string;
  /** The stem, under which the word is indexed. */
  term: string;
  /** A stop word is indexed, for phrases and for titles such as "It", but adds nothing to a field's length. */
  stop: boolean;
}

export interface Token {
  word: Word;
  position: number;
}

export interface FieldTokens {
  field: number;
  tokens: Token[];
}

/** A text's length as BM25 counts it. */
export function lengthOf(tokens: Token[]): number {
  let length = 0;
  for (const { word } of tokens) if (!word.stop) length++;
  return length;
}
