import { quote } from '../../index/errors.js';
import { isJson, jsonRecords } from './json.js';
import { type Placed, stopAtBadRow } from './source.js';
import { columnNamed, findHeader, tableRows } from './table.js';
import { badFile, lineBatches, lineOf, type TextFile } from './text.js';

/** A kind of file with a few known columns, such as queries or judgments. */
export interface Layout {
  /** The names that each wanted column may have in a header or a JSON record: lower case, letters and digits only. */
  columns: string[][];
  /** The wanted cells of a line in a file that has no header. Undefined if the line does not fit. */
  bare(line: string): string[] | undefined;
  /** What a line should look like. */
  expected: string;
}

export const QUERY_IDS = ['queryid', 'qid', 'topicid', 'topic'];

/** Calls `use` with the wanted cells of each record, whether the file is JSON, a table with a header, or bare lines. */
export async function forEachRecord(
  file: TextFile,
  layout: Layout,
  use: (cells: string[], place: () => string) => void,
): Promise<void> {
  const locate = (names: string[]) => {
    const found = layout.columns.map((wanted) => columnNamed(names, wanted));
    return found.includes(-1) || new Set(found).size < found.length ? undefined : found;
  };
  const misfit = ({ place, value }: Placed) =>
    badFile(place, `${quote(value)} does not fit`, `Expected ${layout.expected}`);

  if (isJson(file)) {
    for await (const record of jsonRecords(file, stopAtBadRow)) {
      const entries = Object.entries(record.value ?? {});
      const cells = locate(entries.map(([name]) => name))?.map((index) => entries[index][1]);
      if (!cells?.every((cell) => typeof cell === 'string' || typeof cell === 'number')) throw misfit(record);
      use(cells.map(String), () => record.place);
    }
    return;
  }

  const header = findHeader(file, (names) => locate(names) !== undefined);
  if (header) {
    const indexes = locate(header.columns) as number[];
    for await (const { place, value } of tableRows(file, header, stopAtBadRow)) {
      use(
        indexes.map((index) => value[index]),
        () => place,
      );
    }
    return;
  }

  for await (const lines of lineBatches(file)) {
    for (const { text, line } of lines) {
      if (/^\s*#|^[\s,;]*$/.test(text)) continue;
      const cells = layout.bare(text);
      if (!cells) throw misfit({ place: lineOf(file, line), value: text });
      use(cells, () => lineOf(file, line));
    }
  }
}
