import { createRequire } from 'node:module';

// Both packages are large CommonJS files: require() skips the scan for exports, and runs only when text is analysed.
const require = createRequire(import.meta.url);

/** Each language's Snowball stemmer, by name, and its stop list, by ISO 639-3 code. */
const STOP_LISTS = {
  arabic: 'ara',
  armenian: 'hye',
  basque: 'eus',
  catalan: 'cat',
  czech: 'ces',
  danish: 'dan',
  dutch: 'nld',
  finnish: 'fin',
  french: 'fra',
  german: 'deu',
  hungarian: 'hun',
  irish: 'gle',
  italian: 'ita',
  norwegian: 'nob',
  portuguese: 'por',
  romanian: 'ron',
  russian: 'rus',
  slovene: 'slv',
  spanish: 'spa',
  swedish: 'swe',
  turkish: 'tur',
} as const;

/** `none` neither stems nor drops any word. */
export type Language = 'english' | keyof typeof STOP_LISTS | 'none';
export const LANGUAGES = ['english', ...Object.keys(STOP_LISTS), 'none'] as Language[];

/** Short on purpose: longer lists hold words such as "up", "can" and "who", which titles depend on. */
const ENGLISH_STOP_WORDS =
  'a an and are as at be but by for if in into is it no not of on or such that the their then there these they this to was will with';

export function stopWords(language: Language): string[] {
  if (language === 'none') return [];
  if (language === 'english') return ENGLISH_STOP_WORDS.split(' ');
  return (require('stopword') as typeof import('stopword'))[STOP_LISTS[language]];
}

export function stemmer(language: Language): (word: string) => string {
  if (language === 'none') return (word) => word;
  const snowball = (require('snowball-stemmers') as typeof import('snowball-stemmers')).newStemmer(language);
  return (word) => snowball.stem(word);
}
