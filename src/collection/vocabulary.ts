import { storedByNumber, storedDocuments } from '../../index/documents.js';
import type { Word } from '../../index/postings/tokens.js';
import type { Scope } from '../../index/ranking.js';
import type { IndexView } from '../../index/view.js';
import { mend, type Vocabulary } from '../search/mending.js';
import type { Query } from '../search/query.js';
import { editCost } from '../text/spelling/edits.js';
import { type Dictionary, WordList } from '../text/spelling/word-list.js';
import { analyzerFor } from '../text/words.js';
import { Schema } from './schema.js';
import { fieldWeights, type Settings } from './settings.js';
import type { Towers } from './towers.js';

/** Up to this many new documents are quicker to analyse than all the words are to read again. */
const CAUGHT_UP = 200;
/** A word's spelling is looked for in about this many characters of documents. */
const CONSULTED = 5000;

const lists = new WeakMap<IndexView<Settings>, { list: WordList; nextDoc: number }>();

/** The documents' words as they are spelt. Those of deleted documents may still be there. */
function wordsOf(view: IndexView<Settings>): WordList {
  const { store, manifest } = view;
  const known = lists.get(view);
  const list = known?.list ?? new WordList();
  if (!known || manifest.nextDoc - known.nextDoc > CAUGHT_UP) {
    // Chinese and Japanese have very many entries, and none that can be misspelt.
    list.add(store.sql('SELECT word FROM words WHERE word < char(0x3000)').pluck().iterate() as Iterable<string>);
  } else if (known.nextDoc < manifest.nextDoc) {
    const schema = new Schema(manifest.settings);
    for (const { body } of storedDocuments(store, known.nextDoc)) {
      for (const { tokens } of schema.analyze(JSON.parse(body))) list.add(tokens.map(({ word }) => word.text));
    }
  }
  lists.set(view, { list, nextDoc: manifest.nextDoc });
  return list;
}

/**
 * A listed word with the accents that eligible documents give it. Postings hold only stems, so the word itself may be
 * from a document that is deleted or filtered out, and is then replaced by a form that an eligible one has.
 */
function writtenIn(view: IndexView<Settings>, holders: Int32Array, scope: Scope, { text, term }: Word): string {
  const schema = new Schema(view.manifest.settings);
  const forms: string[] = [];
  let left = CONSULTED;
  for (const doc of holders.values().filter((doc) => scope.mask[doc] === 1)) {
    const { body } = storedByNumber(view.store, doc);
    for (const field of schema.analyze(JSON.parse(body))) {
      for (const { word, start, end } of field.tokens.filter(({ word }) => word.term === term)) {
        const form = field.text.slice(start, end).toLowerCase();
        if (word.text === text) return form;
        forms.push(form);
      }
    }
    left -= body.length;
    if (left < 0) break;
  }
  return scope.size === scope.mask.length
    ? text
    : forms.reduce((a, b) => (editCost(text, b) < editCost(text, a) ? b : a));
}

function vocabularyOf(view: IndexView<Settings>, scope: Scope = view.live): Vocabulary {
  const { settings } = view.manifest;
  const keyword = view.keywordIndex(fieldWeights(settings));
  return {
    analyzer: analyzerFor(settings.language),
    english: settings.language === 'english',
    keyword,
    words: () => wordsOf(view),
    written: (word) => writtenIn(view, keyword.impacts(word.term).docs, scope, word),
    scope,
  };
}

/** The same words for a spelling head, each as common as its stem is. */
export function dictionaryOf(view: IndexView<Settings>): Dictionary {
  const { analyzer, keyword } = vocabularyOf(view);
  const list = wordsOf(view);
  return list.counted((word) => (list.has(word) ? keyword.documentFrequency(analyzer.word(word).term) : 0));
}

/** Mends a query against some of a collection's documents, with the help of its spelling head if it has one. */
export function mendIn(view: IndexView<Settings>, towers: Towers, query: Query, scope?: Scope): Promise<Query> {
  const rater = async (text: string) => (await towers.head(view.manifest.settings, 'spelling'))?.speller?.rater(text);
  return mend(query, { ...vocabularyOf(view, scope), rater });
}
