import { COUNT_COLUMNS, parseCount, QUERY_COLUMNS } from './clicks.js';
import { type Layout, recordBatches } from './columns.js';
import { bareCells, columnNamed, plainName } from './table.js';
import { badFile, openText, type TextFile } from './text.js';

/** A query that people typed. */
export interface LoggedQuery {
  query: string;
  /** How many times. Default: 1. */
  count?: number;
}

const NAMES = [...QUERY_COLUMNS, 'queries', 'text', 'question'];
const EXPECTED = 'a query on each line, or a table or JSON with a column named query and perhaps one named count';

/** How much a cell looks like something that a person typed, as opposed to an id, a date or an address. */
const wordiness = (cell: string) => (/^https?:/.test(cell) ? 0 : (cell.match(/\p{L}{2,}(?!\d)/gu)?.length ?? 0));

/**
 * How to read the lines of a log without a header. A query may hold a comma, so they are split only if all of the first
 * ones are alike: then the wordiest column is the query, and a last column of whole numbers is its count.
 */
function bareReader({ head }: TextFile): Layout['bare'] {
  const lines = head.split(/[\r\n]+/, 200).filter((line) => /[^\s,;]/.test(line));
  const rows = lines.map(bareCells);
  const width = rows[0]?.length ?? 0;
  const columns = Array.from({ length: width }, (_, column) => rows.map((cells) => cells[column] ?? ''));
  const words = columns.map((cells) => cells.reduce((total, cell) => total + wordiness(cell), 0));
  const query = words.indexOf(Math.max(...words));
  const tabbed = lines.some((line) => line.trim().includes('\t'));
  if (width < 2 || !(tabbed || (rows.length > 2 && rows.every(({ length }) => length === width)))) {
    return (line) => [/^".*"$/.test(line.trim()) ? bareCells(line).join(' ') : line];
  }
  const counted =
    query < width - 1 && columns[width - 1].every((cell) => cell === '' || parseCount(cell) !== undefined);
  return (line) => {
    const cells = bareCells(line);
    return cells.length > width ? undefined : [cells[query] ?? '', ...(counted ? cells.slice(width - 1) : [])];
  };
}

/** Streams an open log. */
export async function* loggedQueries(file: TextFile, column?: string): AsyncGenerator<LoggedQuery> {
  const names = column === undefined ? NAMES : [plainName(column)];
  const layout: Layout = {
    columns: [names],
    optional: [[...COUNT_COLUMNS, 'searches', 'total']],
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
  const file = await openText(path);
  try {
    yield* loggedQueries(file, column);
  } finally {
    file.close();
  }
}
