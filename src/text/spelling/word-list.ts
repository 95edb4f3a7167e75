import { editCost } from './edits.js';

/** Letters of the alphabets that have spaces between their words. Anything else is a number, a code or a syllable. */
export const SPELT = /^[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Armenian}]{1,40}$/u;

/** The letters that a word has, as bits. */
function lettersOf(word: string): number {
  let bits = 0;
  for (let i = 0; i < word.length; i++) bits |= 1 << word.charCodeAt(i);
  return bits;
}

/** Whether at most this many bits are set, which is one or two. */
function few(bits: number, most: number): boolean {
  const rest = bits & (bits - 1);
  return (most === 1 ? rest : rest & (rest - 1)) === 0;
}

/** Words to correct to. */
export interface Dictionary extends Pick<WordList, 'has' | 'near'> {
  /** How common a word is. A word that is listed may have gone out of use, and have 0. */
  count(word: string): number;
}

export function merged(a: Dictionary, b: Dictionary): Dictionary {
  return {
    has: (word) => a.has(word) || b.has(word),
    near: (typed, limit) => [...a.near(typed, limit), ...b.near(typed, limit).filter(({ word }) => !a.has(word))],
    count: (word) => a.count(word) + b.count(word),
  };
}

/** Words that can be found by a misspelling of up to two edits. */
export class WordList {
  private readonly all = new Set<string>();
  private readonly byLength: { words: string[]; letters: number[] }[] = [];

  add(words: Iterable<string>): this {
    for (const word of words) {
      if (this.all.has(word) || !SPELT.test(word)) continue;
      this.all.add(word);
      this.byLength[word.length] ??= { words: [], letters: [] };
      this.byLength[word.length].words.push(word);
      this.byLength[word.length].letters.push(lettersOf(word));
    }
    return this;
  }

  has(word: string): boolean {
    return this.all.has(word);
  }

  counted(count: Dictionary['count']): Dictionary {
    return { has: (word) => this.has(word), near: (typed, limit) => this.near(typed, limit), count };
  }

  /** The other words that cost at most `limit` to mistype as this one. */
  near(typed: string, limit: number): { word: string; cost: number }[] {
    const found: { word: string; cost: number }[] = [];
    const own = lettersOf(typed);
    const reach = limit < 1.4 ? 1 : 2;
    for (let length = typed.length - reach; length <= typed.length + reach; length++) {
      const { words, letters } = this.byLength[length] ?? { words: [], letters: [] };
      for (let i = 0; i < words.length; i++) {
        // An edit adds at most one letter and takes at most one away, which rules out nearly every word.
        if (!few(own & ~letters[i], reach) || !few(letters[i] & ~own, reach) || words[i] === typed) continue;
        const cost = editCost(typed, words[i], limit);
        if (cost <= limit) found.push({ word: words[i], cost });
      }
    }
    return found;
  }
}
