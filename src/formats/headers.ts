import { parse as parseText } from 'csv-parse/sync';
import type { TextFile } from './text.js';

const DELIMITERS = ['\t', ',', ';', '|'];
/** How far down a header may be, below titles and blank rows. */
const HEADER_SEARCH = 30;
const BARE_SAMPLE = 200;
export const NEWLINE = /\r\n|\n|\r/;

export interface Header {
  columns: string[];
  delimiter: string;
  /** Counted from 1. */
  line: number;
}

/** A quote inside a cell, as in 12" pizza, is text. */
export const dialect = (delimiter: string) => ({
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
