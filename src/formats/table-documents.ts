import { scratchDatabase } from '../../index/connection.js';
import { quote } from '../../index/errors.js';
import { isIdentifierField, PAPER_FIELDS } from '../text/fields.js';
import { ColumnType } from './column-types.js';
import type { Header } from './headers.js';
import type { Listeners, Placed } from './source.js';
import { tableRows } from './table.js';
import type { TextFile } from './text.js';

/**
 * A table's rows as documents, with numbers, dates and booleans as such. A column's type depends on all of its
 * cells, and standard input cannot be read twice, so the rows wait on disk until the last has been seen.
 */
export async function* tableDocuments(
  file: TextFile,
  header: Header,
  { ids, onBadRow, onNote }: Listeners & { ids: string[] },
): AsyncGenerator<Placed> {
  const alwaysText = (name: string) =>
    ids.includes(name) || PAPER_FIELDS.includes(name) || isIdentifierField(name) || /version/.test(name);
  // A column without a name is a spreadsheet's margin or a data frame's row number.
  const columns = header.columns.flatMap((name, index) =>
    name ? [{ name, index, type: alwaysText(name.toLowerCase()) ? undefined : new ColumnType(header.delimiter) }] : [],
  );
  using waiting = scratchDatabase('CREATE TABLE rows (key INTEGER PRIMARY KEY, place TEXT, cells TEXT)');
  for await (const { place, value } of tableRows(file, header, onBadRow)) {
    for (const { index, type } of columns) type?.observe(value[index]);
    waiting.sql('INSERT INTO rows VALUES (NULL, ?, ?)').run(place, JSON.stringify(value));
  }
  for (const { name, type } of columns) {
    if (type?.ambiguous === undefined) continue;
    onNote?.(
      `${file.name}: ${quote(type.ambiguous)} in the column ${quote(name)} can be read in two ways, so the column is kept as text. Range filters will pass over it until you write dates as 2024-02-01 and numbers as 1234.5.`,
    );
  }
  for (const row of waiting.paged<{ key: number; place: string; cells: string }>(
    'SELECT * FROM rows WHERE key > ? ORDER BY key',
  )) {
    const cells: string[] = JSON.parse(row.cells);
    const fields = columns.map(({ name, index, type }) => [name, type ? type.read(cells[index]) : cells[index]]);
    yield { place: row.place, value: Object.fromEntries(fields) };
  }
}
