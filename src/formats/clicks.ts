import { Connection } from '../../index/connection.js';
import { reason } from '../../index/errors.js';
import { DOCUMENT_IDS, type Layout, recordBatches } from './columns.js';
import { bareCells } from './headers.js';
import { badFile, openText } from './text.js';

/** A query, and a document that people chose for it. */
export interface Click {
  query: string;
  id: string | number;
  /** How many times. Default: 1. */
  count?: number;
}

export const QUERY_COLUMNS = [
  'query',
  'querytext',
  'searchquery',
  'searchterm',
  'searchterms',
  'search',
  'term',
  'keyword',
  'q',
];
export const COUNT_COLUMNS = ['count', 'clicks', 'clickcount', 'numclicks', 'clicked', 'click', 'frequency', 'freq'];

const CLICKS: Layout = {
  columns: [
    QUERY_COLUMNS,
    [...DOCUMENT_IDS.filter((name) => name !== 'id'), 'clickedid', 'itemid', 'resultid', 'did', 'id', 'sku'],
  ],
  optional: [COUNT_COLUMNS],
  bare(line) {
    const cells = bareCells(line);
    if (cells.length === 4 && /^https?:/i.test(cells[3])) return cells.slice(1, 3);
    return cells.length === 2 || cells.length === 3 ? cells : undefined;
  },
  expected: "the columns query and id, and perhaps count, by those names if there is a header; or ORCAS's four",
  typed: true,
};

const ANSWERS = new Map([
  ['true', 1],
  ['yes', 1],
  ['false', 0],
  ['no', 0],
]);

/** A count is whole, so a mark before exactly three digits parts thousands, and any other can only come before zeros. */
export function parseCount(text: string): number | undefined {
  if (/^[\d.]+e\+?\d+$/i.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  const digits = /^(\d+|[1-9]\d{0,2}(?:[\s,.'’]\d{3})+)(?:[.,]0{1,2})?$/.exec(text)?.[1];
  return digits ? Number(digits.replace(/\D/g, '')) : ANSWERS.get(text.toLowerCase());
}

/** The file in an index's folder where `serve` keeps clicks. */
export const CLICK_LOG = 'clicks.sqlite';

function* servedClicks(path: string): Generator<Click> {
  let log: Connection | undefined;
  try {
    log = new Connection(path, { fileMustExist: true });
    const rows = log.paged<Click & { key: number }>(
      'SELECT rowid AS key, query, id FROM clicks WHERE rowid > ? ORDER BY rowid',
    );
    for (const { query, id } of rows) yield { query, id, count: 1 };
  } catch (error) {
    throw badFile(path, `it cannot be read as a server's click log (${reason(error)})`, 'Check the path');
  } finally {
    log?.close();
  }
}

/** Streams a click log: CSV, TSV or JSON of query, id and an optional count, ORCAS, or the one that `serve` keeps. */
export async function* readClicks(path: string): AsyncGenerator<Click> {
  if (/\.sqlite$/i.test(path)) return yield* servedClicks(path);
  using file = await openText(path);
  for await (const batch of recordBatches(file, CLICKS)) {
    for (const {
      cells: [query, id, text = '1'],
      place,
    } of batch) {
      const count = parseCount(text.trim());
      if (count === undefined) {
        throw badFile(
          place(),
          `the count is ${text.trim() ? 'not a whole number' : 'empty, which could mean 0 or 1'}`,
          `Expected ${CLICKS.expected}`,
        );
      }
      yield { query, id, count };
    }
  }
}
