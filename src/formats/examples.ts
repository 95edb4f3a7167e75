import type { LabelledSpan } from '../text/spans.js';
import { editCost } from '../text/spelling/edits.js';
import type { Task } from '../text/tasks.js';
import { QUERY_COLUMNS } from './clicks.js';
import { type Layout, recordBatches } from './columns.js';
import { isConll, sentences } from './conll.js';
import { bareCells, bareRows, columnNamed, findHeader, plainName } from './headers.js';
import { isJson } from './json.js';
import { loggedQueries } from './query-log.js';
import { badFile, openText, type TextFile } from './text.js';

/** What each of the heads learns from. */
export interface Examples {
  ner: { text: string; entities: LabelledSpan[] };
  intent: { text: string; intent: string };
  /** Without a `correction`, the text is spelt rightly, and typos are made in it. */
  spelling: { text: string; correction?: string };
}

export interface ExampleOptions {
  /** The column of intents or corrections, if it has none of the usual names. */
  label?: string;
}

const TEXTS = ['text', ...QUERY_COLUMNS, 'utterance', 'sentence', 'question'];
const TYPOS = ['typo', 'misspelt', 'misspelled', 'misspelling', 'wrong', 'incorrect', ...TEXTS];
const INTENTS = ['intent', 'label', 'class', 'category'];
const CORRECTIONS = ['correction', 'corrected', 'correct', 'right', 'label'];

/** A text and what it is labelled with. */
async function* pairs(file: TextFile, columns: string[][], what: string): AsyncGenerator<string[]> {
  const { delimiter } = bareRows(file);
  const layout: Layout = {
    columns,
    bare: (line) => [bareCells(line, delimiter)].find(({ length }) => length === 2),
    expected: `a query and its ${what} on each line, or a header with the columns text and ${columns[1][0]}`,
    typed: true,
  };
  for await (const batch of recordBatches(file, layout)) {
    for (const { cells, place } of batch) {
      const empty = cells.findIndex((cell) => cell.trim() === '');
      if (empty >= 0)
        throw badFile(place(), `the ${empty > 0 ? what : 'query'} is empty`, 'Fill it in, or remove the row');
      yield cells.map((cell) => cell.trim());
    }
  }
}

/** Whether a file has corrections, as opposed to being a log of queries with ids or counts. */
function hasCorrections(file: TextFile, names: string[]): boolean {
  if (isJson(file)) return [...file.head.matchAll(/"([^"]+)"\s*:/g)].some(([, key]) => names.includes(plainName(key)));
  if (findHeader(file, (columns) => columnNamed(columns, names) >= 0)) return true;
  // Most corrections are close to their typos, as no id or category is.
  const { rows } = bareRows(file);
  const close = ([typed, meant]: string[]) =>
    meant && editCost(typed.toLowerCase(), meant.toLowerCase(), typed.length) < Math.max(2, typed.length / 3);
  return rows.filter(close).length >= rows.length / 2;
}

const READERS: { [T in Task]: (file: TextFile, label?: string[]) => AsyncGenerator<Examples[T]> } = {
  async *ner(file) {
    for await (const { text, entities } of sentences(file)) yield { text, entities };
  },

  async *intent(file, label = INTENTS) {
    if (!(/^#/m.test(file.head) && isConll(file))) {
      for await (const [text, intent] of pairs(file, [TEXTS, label], 'intent')) yield { text, intent };
      return;
    }
    for await (const { text, notes, place } of sentences(file)) {
      const intent = label.map((name) => notes.get(name)).find(Boolean);
      if (!intent) throw badFile(place, 'this query has no intent', `Put "# ${label[0]} = NAME" above it`);
      yield { text, intent };
    }
  },

  async *spelling(file, label) {
    if (label || hasCorrections(file, CORRECTIONS)) {
      for await (const [text, correction] of pairs(file, [TYPOS, label ?? CORRECTIONS], 'correction'))
        yield { text, correction };
    } else for await (const { query } of loggedQueries(file)) yield { text: query };
  },
};

/** Streams labelled queries: CoNLL for `ner`, and two columns for `intent` and `spelling`, which also takes a plain log. */
export async function* readExamples<T extends Task>(
  task: T,
  path: string,
  { label }: ExampleOptions = {},
): AsyncGenerator<Examples[T]> {
  using file = await openText(path);
  yield* READERS[task](file, label === undefined ? undefined : [plainName(label)]);
}
