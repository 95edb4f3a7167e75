import { createRequire } from 'node:module';
import { fold } from '../../index/fold.js';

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

/** Endings that the stemmer knows only with their accents, which folding has taken off. */
const ACCENTED_ENDINGS: Partial<Record<Language, string>> = {
  french: 'ée ées ère ères èrent ité ités yé ât âmes âtes îmes îtes',
  portuguese:
    'ção ções ão ável áveis ível íveis ência ências íeis íamos ávamos áramos ássemos êssemos íssemos ásseis ísseis',
  spanish: 'ción ogía ogías ería erías erían aría arías arían iría irían ábamos íamos án',
};

/** Stems folded words. Folding comes first so that a word has one term, with its accents or without. */
export function stemmer(language: Language): (word: string) => string {
  if (language === 'none') return (word) => word;
  const snowball = (require('snowball-stemmers') as typeof import('snowball-stemmers')).newStemmer(language);
  const endings = (ACCENTED_ENDINGS[language]?.split(' ') ?? [])
    .map((accented) => ({ accented, plain: fold(accented) }))
    .sort((a, b) => b.plain.length - a.plain.length);
  return (word) => {
    const ending = endings.find(({ plain }) => word.endsWith(plain));
    return fold(snowball.stem(ending ? word.slice(0, -ending.plain.length) + ending.accented : word));
  };
}
