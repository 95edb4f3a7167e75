import { Tokenizer } from '@huggingface/tokenizers';

const SPECIAL = ['[PAD]', '[UNK]', '[CLS]', '[SEP]', '[MASK]'];
const CONTINUES = '##';
const LONGEST_WORD = 100;
/** A text may hold these though the log does not. */
const ALWAYS = [...'abcdefghijklmnopqrstuvwxyz0123456789'];

/** A tokenizer.json that lower-cases, and normalises Unicode and accents, as the ETC paper's does. */
function tokenizerOf(pieces: string[]): object {
  const bert = { clean_text: true, handle_chinese_chars: true, strip_accents: true, lowercase: true };
  const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: true };
  return {
    added_tokens: SPECIAL.map((content, id) => ({ id, content, ...flags })),
    normalizer: { type: 'Sequence', normalizers: [{ type: 'NFKC' }, { type: 'BertNormalizer', ...bert }] },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: { type: 'BertProcessing', cls: ['[CLS]', 2], sep: ['[SEP]', 3] },
    decoder: { type: 'WordPiece', prefix: CONTINUES, cleanup: true },
    model: {
      type: 'WordPiece',
      unk_token: '[UNK]',
      continuing_subword_prefix: CONTINUES,
      max_input_chars_per_word: LONGEST_WORD,
      vocab: Object.fromEntries(pieces.map((piece, id) => [piece, id])),
    },
  };
}

interface Word {
  pieces: string[];
  count: number;
}

function wordsOf(texts: Iterable<string>): Word[] {
  const { normalizer, pre_tokenizer } = new Tokenizer(tokenizerOf(SPECIAL), {});
  const counts = new Map<string, number>();
  for (const text of texts) {
    for (const word of pre_tokenizer?.pre_tokenize(normalizer?.normalize(text) ?? text) ?? []) {
      if (word.length <= LONGEST_WORD) counts.set(word, (counts.get(word) ?? 0) + 1);
    }
  }
  return [...counts].map(([word, count]) => ({
    pieces: [...word].map((letter, i) => (i > 0 ? CONTINUES + letter : letter)),
    count,
  }));
}

/** How often each two pieces are neighbours, and in which words. The commonest pair is found without a search. */
class Pairs {
  private readonly pairs = new Map<string, { count: number; words: Set<Word> }>();
  private readonly byCount: Set<string>[] = [];

  tally(word: Word, sign: 1 | -1): void {
    for (let i = 1; i < word.pieces.length; i++) {
      const key = `${word.pieces[i - 1]} ${word.pieces[i]}`;
      const pair = this.pairs.get(key) ?? { count: 0, words: new Set() };
      this.byCount[pair.count]?.delete(key);
      pair.count += sign * word.count;
      pair.words[sign > 0 ? 'add' : 'delete'](word);
      this.pairs.set(key, pair);
      this.byCount[pair.count] ??= new Set();
      this.byCount[pair.count].add(key);
    }
  }

  /** Undefined once no pair occurs twice. */
  commonest(): { pair: string[]; words: Word[] } | undefined {
    while (this.byCount.length > 2 && !this.byCount.at(-1)?.size) this.byCount.pop();
    if (this.byCount.length <= 2) return undefined;
    const [key] = this.byCount.at(-1) as Set<string>;
    return { pair: key.split(' '), words: [...(this.pairs.get(key)?.words ?? [])] };
  }
}

/**
 * Learns a WordPiece tokenizer by joining the commonest neighbours again and again (Sennrich et al., 2016). It has
 * `size` pieces, or fewer if the texts do not repeat enough, or more if they have more letters than that.
 */
export function learnTokenizer(texts: Iterable<string>, size: number): { json: object; pieces: number } {
  const words = wordsOf(texts);
  const letters = new Set([...ALWAYS, ...words.flatMap(({ pieces }) => pieces.map((piece) => [...piece].at(-1)))]);
  const pieces = new Set([...SPECIAL, ...[...letters].sort().flatMap((letter) => [`${letter}`, CONTINUES + letter])]);
  const pairs = new Pairs();
  for (const word of words) pairs.tally(word, 1);
  for (let next = pairs.commonest(); next && pieces.size < size; next = pairs.commonest()) {
    const [first, second] = next.pair;
    const joined = first + second.slice(CONTINUES.length);
    pieces.add(joined);
    for (const word of next.words) {
      pairs.tally(word, -1);
      for (let i = 0; i < word.pieces.length; i++) {
        if (word.pieces[i] === first && word.pieces[i + 1] === second) word.pieces.splice(i, 2, joined);
      }
      pairs.tally(word, 1);
    }
  }
  return { json: tokenizerOf([...pieces]), pieces: pieces.size };
}
