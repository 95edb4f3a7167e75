import type { OnBadRow, Placed } from './source.js';
import { badFile, lineBatches, lineOf, type TextFile } from './text.js';

const PASSAGES = ['id', 'text'];
const DOCUMENTS = ['id', 'url', 'title', 'text'];

/** The columns of MS MARCO's passage or document file, if this is one. They have no header, and each id has a digit. */
export function msmarcoColumns({ head }: TextFile): string[] | undefined {
  const cells = head.trimStart().split('\n', 1)[0].split('\t');
  if (!/^(?=.*\d)[^\s"]{1,100}$/.test(cells[0])) return undefined;
  if (cells.length === PASSAGES.length) return PASSAGES;
  return cells.length === DOCUMENTS.length && /^https?:/i.test(cells[1]) ? DOCUMENTS : undefined;
}

/** These files have no quoting: a tab always parts cells, and a quote is always text. */
export async function* msmarcoDocuments(file: TextFile, columns: string[], onBadRow: OnBadRow): AsyncGenerator<Placed> {
  for await (const lines of lineBatches(file)) {
    for (const { text, line } of lines) {
      const cells = text.split('\t');
      const place = lineOf(file, line);
      if (cells.length === columns.length) {
        yield { place, value: Object.fromEntries(columns.map((name, i) => [name, cells[i]])) };
      } else {
        onBadRow(
          badFile(
            place,
            `the line has ${cells.length} cells, not ${columns.length}`,
            `Write ${columns.join(', ')} with a tab between each`,
          ),
        );
      }
    }
  }
}
