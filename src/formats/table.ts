import { pipeline, Readable } from 'node:stream';
import { CsvError, type Options, parse } from 'csv-parse';
import { parse as parseText } from 'csv-parse/sync';
import { exceeded, quote } from '../../index/errors.js';
import { LIMITS } from '../limits.js';
import type { OnBadRow, Placed } from './source.js';
import { badFile, lineOf, type TextFile } from './text.js';

const DELIMITERS = ['\t', ',', ';', '|'];
/** How far down a header may be, below titles and blank rows. */
const HEADER_SEARCH = 30;
const BARE_SAMPLE = 200;
const NEWLINE = /\r\n|\n|\r/;

export interface Header {
  columns: string[];
  delimiter: string;
  /** Counted from 1. */
  line: number;
}

/** A quote inside a cell, as in 12" pizza, is text. */
const dialect = (delimiter: string) => ({
  delimiter,
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_quotes: true,
  // Typists put a space after a comma. The parser would take a tab for such a space.
  ltrim: delimiter !== '\t',
  relax_column_count: true,
});

function cellsOf(line: string, delimiter: string): string[] {
  try {
    return (parseText(line, dialect(delimiter))[0] ?? []).map((cell) => cell.trim());
  } catch {
    return [];
  }
}

/**
 * The cells of a line that has no header above it, less empty ones at its end. MS MARCO and ORCAS have no quoting, so
 * between tabs a quote is text unless every cell has them.
 */
export function bareCells(line: string, delimiter?: string): string[] {
  const tabbed = line
    .trimEnd()
    .split('\t')
    .map((cell) => cell.trim());
  if ((tabbed.length > 1 || delimiter === '\t') && !tabbed.every((cell) => /^".*"$/.test(cell))) return tabbed;
  const columns = delimiter ? cellsOf(line, delimiter) : bestSplit(line).columns;
  return columns.slice(0, columns.findLastIndex(Boolean) + 1);
}

/** The first rows of a file that has no header, by the delimiter that parts the most of them. */
export function bareRows({ head }: TextFile): { delimiter: string; rows: string[][] } {
  const lines = head.split(NEWLINE, BARE_SAMPLE).filter((line) => /[^\s,;]/.test(line));
  const parted = ({ rows }: { rows: string[][] }) => rows.filter(({ length }) => length > 1).length;
  const tabbed = lines.some((line) => line.trim().includes('\t'));
  return (tabbed ? ['\t'] : DELIMITERS)
    .map((delimiter) => ({ delimiter, rows: lines.map((line) => bareCells(line, delimiter)) }))
    .reduce((a, b) => (parted(b) > parted(a) ? b : a));
}

/** Whether a line is as a header would be, where rows are free text: below no row like it, and above one. */
export function headsRows(file: TextFile, header: Header): boolean {
  const next = file.head
    .split(NEWLINE, BARE_SAMPLE)
    .slice(header.line)
    .find((line) => line.trim() !== '');
  return header.line === 1 || (!followsRow(file, header) && (next === undefined || next.includes(header.delimiter)));
}

/** By whichever delimiter gives the most cells. */
function bestSplit(line: string): Omit<Header, 'line'> {
  return DELIMITERS.map((delimiter) => ({ columns: cellsOf(line, delimiter), delimiter })).reduce((a, b) =>
    b.columns.length > a.columns.length ? b : a,
  );
}

/** Each of a file's first lines, as a header. */
export function candidateHeaders(file: TextFile): Header[] {
  return file.head.split(NEWLINE, HEADER_SEARCH).map((text, i) => ({ ...bestSplit(text), line: i + 1 }));
}

/** The first line that has the columns that the caller needs. Whatever is above it is a title. */
export function findHeader(file: TextFile, accepts: (columns: string[]) => boolean): Header | undefined {
  for (const [i, text] of file.head.split(NEWLINE, HEADER_SEARCH).entries()) {
    for (const delimiter of DELIMITERS) {
      const columns = cellsOf(text, delimiter);
      if (columns.filter(Boolean).length > 1 && accepts(columns)) return { columns, delimiter, line: i + 1 };
    }
  }
  return undefined;
}

/**
 * Whether a line follows, with no gap, one that is as full. Then it is a row that happens to hold "ID", not a header.
 */
export function followsRow(file: TextFile, { columns, delimiter, line }: Header): boolean {
  const above = cellsOf(file.head.split(NEWLINE, line).at(-2) ?? '', delimiter);
  return above.filter(Boolean).length >= columns.filter(Boolean).length;
}

export const plainName = (column: string) => column.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

/** Which column has one of these names, ignoring case, spaces and punctuation. Earlier names win. -1 if none. */
export function columnNamed(columns: string[], names: string[]): number {
  const plain = columns.map(plainName);
  return names.map((name) => plain.indexOf(name)).find((index) => index >= 0) ?? -1;
}

async function* below(file: TextFile, header: Header): AsyncGenerator<string> {
  let first = true;
  for await (const chunk of file.chunks) {
    yield first ? chunk.replace(new RegExp(`^([^\\r\\n]*(${NEWLINE.source}|$)){${header.line}}`), '') : chunk;
    first = false;
  }
}

interface Row {
  record: string[];
  raw: string;
  line: number;
}

const occurrences = (text: string, part: string) => (text.includes(part) ? text.split(part).length - 1 : 0);

/**
 * Whether a cell that only happens to start with a quote has run on to a later quote. Either that one is in the middle
 * of a cell or, since many tab-separated files have no quoting, there is just a row's worth of tabs to each line
 * between.
 */
function swallowsRows({ record, raw }: Row, { columns, delimiter }: Header): boolean {
  return record.some((cell) => {
    const breaks = occurrences(cell, '\n');
    if (breaks === 0) return false;
    const wholeRows = delimiter === '\t' && occurrences(cell, '\t') === breaks * (columns.length - 1);
    return wholeRows || !raw.includes(`"${cell.replaceAll('"', '""')}"`);
  });
}

/** The parser leaves a cell's quotes on if a space follows the closing one. */
function cleaned(cell: string): string {
  const text = cell.trim();
  return (cell.endsWith(' ') && /^".*"$/s.test(text) ? text.slice(1, -1) : text).replaceAll('\r\n', '\n');
}

function isTotal([first, ...rest]: string[]): boolean {
  return /^(sub|grand )?(totals?|sum):?$/i.test(first) && !rest.some((cell) => /\p{L}/u.test(cell));
}

/** The rows below a header, less blank ones and repeats of the header. Each has a cell for every named column. */
export async function* tableRows(file: TextFile, header: Header, onBadRow: OnBadRow): AsyncGenerator<Placed<string[]>> {
  const { columns, delimiter } = header;
  const named = columns.filter(Boolean).map((column) => column.toLowerCase());
  const twice = named.find((column, i) => named.indexOf(column) !== i);
  if (twice) throw badFile(lineOf(file, header.line), `two columns are named ${quote(twice)}`, 'Rename one');
  const width = columns.findLastIndex(Boolean) + 1;

  let line = header.line + 1;
  // Lines are counted as the parser goes, because rows that it has buffered are lost if it fails.
  const onRecord = ({ record, raw }: Row): Row => {
    const row = { record, raw, line };
    line += record.reduce((lines, cell) => lines + occurrences(cell, '\n'), 1);
    return row;
  };
  const options = { ...dialect(delimiter), max_record_size: LIMITS.documentSize, raw: true, on_record: onRecord };
  try {
    const rows: AsyncIterable<Row> = pipeline(
      Readable.from(below(file, header)),
      parse(options as unknown as Options),
      () => {},
    );
    for await (const row of rows) {
      const cells = row.record.map(cleaned);
      if (cells.every((cell) => cell === '') || columns.every((column, i) => cells[i] === column)) continue;
      const place = lineOf(file, row.line);
      if (swallowsRows(row, header)) {
        onBadRow(
          badFile(
            place,
            'a quote opens here and runs over what look like other rows',
            'Put that whole cell in quotes, and double the quote',
          ),
        );
      } else if (isTotal(cells)) {
        onBadRow(badFile(place, 'this looks like a row of totals', 'Remove it'));
      } else if (cells.length >= width && !cells.slice(columns.length).some(Boolean)) {
        yield { place, value: cells };
      } else {
        const remedy = `Put quotes round any cell that holds ${quote(delimiter)} or a line break, and remove any notes`;
        onBadRow(badFile(place, `the row has ${cells.length} cells but the header has ${width}`, remedy));
      }
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    if (error.code === 'CSV_MAX_RECORD_SIZE') {
      throw exceeded(
        lineOf(file, line),
        "the row's size",
        LIMITS.documentSize,
        'Look for a quote that is never closed',
      );
    }
    throw badFile(
      lineOf(file, line),
      'a quote opens here and is never closed',
      'Close it, or write a quote that is text as ""',
    );
  }
}
