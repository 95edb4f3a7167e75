import { sum } from '../metrics/arithmetic.js';
import { COUNT_COLUMNS, parseCount, QUERY_COLUMNS } from './clicks.js';
import { type Layout, recordBatches } from './columns.js';
import { bareCells, bareRows, columnNamed, plainName } from './headers.js';
import { badFile, openText, type TextFile } from './text.js';

/** A query that people typed. */
export interface LoggedQuery {
  query: string;
  /** How many times. Default: 1. */
  count?: number;
}

const NAMES = [...QUERY_COLUMNS, 'queries', 'topqueries', 'text', 'question'];
const EXPECTED =
  'a query on each line, or a table or JSON with a column named query and perhaps one named count. Name any other column with --column';

/** How much a cell looks like something that a person typed, as opposed to an id, a date or an address. */
const wordiness = (cell: string) => (/^https?:/.test(cell) ? 0 : (cell.match(/\p{L}{2,}(?!\d)/gu)?.length ?? 0));

/**
 * How to read the lines of a log without a header. The wordiest column is the query, and a last column of whole numbers
 * is its count. A query may hold a comma, so only tabs part words from words.
 */
function bareReader(file: TextFile): Layout['bare'] {
  const { delimiter, rows } = bareRows(file);
  if (/^( +\d+ \S.*\r?\n){2}/.test(file.head)) {
    // What `uniq -c` writes.
    return (line) => /^ *(\d+) (.*)$/.exec(line)?.slice(1).reverse();
  }
  const width = Math.max(0, ...rows.map(({ length }) => length));
  const columns = Array.from({ length: width }, (_, column) => rows.map((cells) => cells[column] ?? ''));
  const words = columns.map((cells) => sum(cells.map(wordiness)));
  const query = words.indexOf(Math.max(...words));
  const numeric = (cell: string) => /^[^\p{L}]*\d[^\p{L}]*$/u.test(cell);
  // A word above a column of numbers or dates is a header, with no name that is known.
  if (rows.length > 2 && columns.some(([first, ...rest]) => /\p{L}/u.test(first) && rest.every(numeric)))
    return () => undefined;
  const tabular = rows.length > 1 && rows.every(({ length }) => length === width) && words.filter(Boolean).length === 1;
  if (width < 2 || !(delimiter === '\t' || tabular)) {
    return (line) => [/^".*"$/.test(line.trim()) ? bareCells(line).join(' ') : line];
  }
  const counted =
    query < width - 1 && columns[width - 1].every((cell) => cell === '' || parseCount(cell) !== undefined);
  return (line) => {
    const cells = bareCells(line, delimiter);
    return cells.length > width ? undefined : [cells[query] ?? '', ...(counted ? cells.slice(width - 1) : [])];
  };
}

/** Streams an open log. */
export async function* loggedQueries(file: TextFile, column?: string): AsyncGenerator<LoggedQuery> {
  const names = column === undefined ? NAMES : [plainName(column)];
  const layout: Layout = {
    columns: [names],
    optional: [[...COUNT_COLUMNS, 'searches', 'eventcount', 'total']],
    bare: column === undefined ? bareReader(file) : () => undefined,
    expected: column === undefined ? EXPECTED : `a header with the column ${column}`,
    typed: true,
  };
  let first = true;
  for await (const batch of recordBatches(file, layout)) {
    for (const {
      cells: [query, text = ''],
      place,
    } of batch) {
      const count = text.trim() === '' ? 1 : parseCount(text.trim());
      if (count === undefined) throw badFile(place(), 'the count is not a whole number', `Expected ${EXPECTED}`);
      // The header of a table with one column.
      if (!(first && columnNamed([query], names) === 0) && query.trim() !== '') yield { query: query.trim(), count };
      first = false;
    }
  }
}

/** Streams a query log: a query on each line, or a column of a table or of JSON, with optional counts. */
export async function* readQueryLog(path: string, { column }: { column?: string } = {}): AsyncGenerator<LoggedQuery> {
  using file = await openText(path);
  yield* loggedQueries(file, column);
}
