import { quote } from '../../index/errors.js';
import { columnNamed, findHeader, headsRows } from './headers.js';
import { isJson, jsonRecords } from './json.js';
import { type Placed, stopAtBadRow } from './source.js';
import { tableRows } from './table.js';
import { badFile, type Line, lineBatches, lineOf, type TextFile } from './text.js';

/** A kind of file with a few known columns, such as queries or judgments. */
export interface Layout {
  /** The names that each wanted column may have in a header or a JSON record: lower case, letters and digits only. */
  columns: string[][];
  /** Columns that follow those, and that have no cell if the file lacks them. */
  optional?: string[][];
  /** The wanted cells of a line in a file that has no header. Undefined if the line does not fit. */
  bare(line: string): string[] | undefined;
  /** What a line should look like. */
  expected: string;
  /** Its lines start with what other people typed: a # opens no comment, and a message must not quote them. */
  typed?: boolean;
}

export const QUERY_IDS = ['queryid', 'qid', 'topicid', 'topic'];
export const DOCUMENT_IDS = [
  'corpusid',
  'docid',
  'documentid',
  'docno',
  'pid',
  'passageid',
  'productid',
  'doc',
  'document',
  'id',
];

export interface Cells {
  cells: string[];
  place(): string;
}

/** The wanted cells of each record, whether the file is JSON, a table with a header, or bare lines. */
export async function* recordBatches(file: TextFile, layout: Layout): AsyncGenerator<Iterable<Cells>> {
  const locate = (names: string[]) => {
    const found = layout.columns.map((wanted) => columnNamed(names, wanted));
    if (found.includes(-1) || new Set(found).size < found.length) return undefined;
    return [
      ...found,
      ...(layout.optional ?? []).map((wanted) => columnNamed(names, wanted)).filter((index) => index >= 0),
    ];
  };
  const misfit = ({ place, value }: Placed) =>
    badFile(place, `${layout.typed ? 'this' : quote(value)} does not fit`, `Expected ${layout.expected}`);

  if (isJson(file)) {
    for await (const record of jsonRecords(file, stopAtBadRow, layout.typed)) {
      const entries = Object.entries(typeof record.value === 'string' ? { query: record.value } : (record.value ?? {}));
      const cells = locate(entries.map(([name]) => name))
        ?.map((index) => entries[index][1])
        .filter((cell, i) => cell !== null || i < layout.columns.length);
      if (!cells?.every((cell) => ['string', 'number', 'boolean'].includes(typeof cell))) throw misfit(record);
      yield [{ cells: cells.map(String), place: () => record.place }];
    }
    return;
  }

  const header = findHeader(file, (names) => locate(names) !== undefined);
  if (header && (!layout.typed || headsRows(file, header))) {
    const indexes = locate(header.columns) as number[];
    for await (const { place, value } of tableRows(file, header, stopAtBadRow)) {
      yield [{ cells: indexes.map((index) => value[index]), place: () => place }];
    }
    return;
  }

  function* bare(lines: Line[]): Generator<Cells> {
    for (const { text, line } of lines) {
      if (/^[\s,;]*$/.test(text) || (!layout.typed && /^\s*#/.test(text))) continue;
      const cells = layout.bare(text);
      if (!cells) throw misfit({ place: lineOf(file, line), value: text });
      yield { cells, place: () => lineOf(file, line) };
    }
  }
  for await (const lines of lineBatches(file)) yield bare(lines);
}

export async function forEachRecord(
  file: TextFile,
  layout: Layout,
  use: (cells: string[], place: () => string) => void,
): Promise<void> {
  for await (const batch of recordBatches(file, layout)) for (const { cells, place } of batch) use(cells, place);
}
