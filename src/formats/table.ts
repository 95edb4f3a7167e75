import { pipeline, Readable } from 'node:stream';
import { CsvError, type Options, parse } from 'csv-parse';
import { exceeded, quote } from '../../index/errors.js';
import { LIMITS } from '../limits.js';
import { dialect, type Header, NEWLINE } from './headers.js';
import type { OnBadRow, Placed } from './source.js';
import { badFile, lineOf, type TextFile } from './text.js';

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
