import { fold } from '../../index/fold.js';
import type { Token, Word } from '../../index/postings/tokens.js';
import { type Language, stemmer, stopWords } from './languages.js';
import { memoize } from './memoize.js';

/** A word of a text, with its character offsets. */
export interface Occurrence extends Token {
  start: number;
  end: number;
}

const CJK = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}ーｰ`;
const UNSPACED = String.raw`\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
/** A character of a script that puts no spaces between its words. */
export const SPACELESS = new RegExp(String.raw`(?!\p{sc=Hangul})[${CJK}${UNSPACED}]`, 'u');
const LETTERS = String.raw`\p{L}\p{N}\p{M}`;

/** C++ and F#, a run of letters (with soft hyphens and joiners; cut, to keep the work linear), or a blank line. */
const RUN = new RegExp(
  String.raw`[a-zA-Z](?:\+\+|#)(?![${LETTERS}])|[\p{L}\p{N}][${LETTERS}\xad\u200c\u200d]{0,1023}|\n\r?\n`,
  'gu',
);
const NEEDS_SEGMENTING = new RegExp(`[${CJK}${UNSPACED}]`, 'u');
const HAN = /^\p{sc=Han}+$/u;
const PART = new RegExp(String.raw`([${CJK}][\p{M}ﾞﾟ]*)|([${UNSPACED}]{1,1000})|[^${CJK}${UNSPACED}]+`, 'gu');

/** Longer runs are data, not language, and are not stemmed. */
const LONGEST_STEMMED = 64;

/** Splits text into the words that BM25 counts. */
export class Analyzer {
  readonly word: (text: string) => Word;
  private segmenter?: Intl.Segmenter;

  constructor(language: Language) {
    const stem = stemmer(language);
    const stops = new Set(stopWords(language).map(fold));
    this.word = memoize((raw) => {
      const text = fold(raw);
      // No stemmer changes Chinese, whose pairs of characters are too many to cache.
      const stemmed = text.length <= LONGEST_STEMMED && !HAN.test(text) && stem(text);
      return { text, term: stemmed || text, stop: stops.has(text) };
    });
  }

  /** The words of a text in order. A blank line takes a position, so that no phrase runs across it. */
  words(text: string): Occurrence[] {
    const found: Occurrence[] = [];
    const segment = NEEDS_SEGMENTING.test(text);
    let position = 0;
    RUN.lastIndex = 0;
    for (let match = RUN.exec(text); match; match = RUN.exec(text)) {
      const run = match[0];
      if (run[0] === '\n') position++;
      else if (segment) position = this.segment(run, match.index, position, found);
      else found.push({ word: this.word(run), position: position++, start: match.index, end: RUN.lastIndex });
    }
    return found;
  }

  /**
   * Chinese, Japanese and Korean become characters and overlapping pairs, so a query is found wherever a dictionary
   * would have cut the sentence. Thai and its neighbours are alphabetic, and go by ICU's dictionary.
   */
  private segment(run: string, offset: number, firstPosition: number, found: Occurrence[]): number {
    let position = firstPosition;
    const push = (text: string, index: number, at: number) =>
      found.push({ word: this.word(text), position: at, start: offset + index, end: offset + index + text.length });
    let previous: string | undefined;
    for (const { 0: part, 1: character, 2: unspaced, index } of run.matchAll(PART)) {
      if (character && previous) push(previous + character, index - previous.length, position - 1);
      previous = character;
      if (unspaced) {
        this.segmenter ??= new Intl.Segmenter('th', { granularity: 'word' });
        for (const word of this.segmenter.segment(part)) push(word.segment, index + word.index, position++);
      } else {
        push(part, index, position++);
      }
    }
    return position;
  }
}

const analyzers = new Map<Language, Analyzer>();

export function analyzerFor(language: Language): Analyzer {
  return analyzers.getOrInsertComputed(language, () => new Analyzer(language));
}
