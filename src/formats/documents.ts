import { existsSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { quote } from '../../index/errors.js';
import { DEFAULT_IDS } from '../text/fields.js';
import { candidateHeaders, findHeader, followsRow } from './headers.js';
import { isJson, jsonRecords } from './json.js';
import { msmarcoColumns, msmarcoDocuments } from './msmarco.js';
import { DocumentSource, type OnBadRow, type Placed } from './source.js';
import { badFile, lineOf, openText } from './text.js';

export interface ReadOptions {
  /** The id's column, if it is not `id` or `_id`. A table's header is the first row that has it. */
  id?: string;
  /** Called for a row that cannot be read, which is then skipped. By default such a row stops the reading. */
  onBadRow?: OnBadRow;
  /** Called with anything that the user should know about how the input was read. */
  onNote?: (note: string) => void;
}

/** What BEIR and MS MARCO call their collections. */
const CORPUS_FILES = ['corpus.jsonl', 'collection.tsv', 'msmarco-docs.tsv'];

/** The first of these files that a folder has, plain or gzipped. */
export function findIn(folder: string, names: string[]): string | undefined {
  return names.flatMap((name) => [join(folder, name), join(folder, `${name}.gz`)]).find(existsSync);
}

/**
 * Streams documents from JSON Lines, JSON arrays, CSV, TSV, MS MARCO files, BEIR folders, and pages or folders of HTML,
 * Markdown and text. Files may be gzipped, and `-` is standard input.
 */
export function readDocuments(paths: string | string[], options: ReadOptions = {}): DocumentSource {
  const inputs = [paths].flat();
  return new DocumentSource(async function* (onBadRow) {
    for (const path of inputs) {
      const folder = existsSync(path) && statSync(path).isDirectory();
      const file = folder ? findIn(path, CORPUS_FILES) : path;
      if (file !== undefined) {
        yield* fileDocuments(file, { ...options, onBadRow });
      } else {
        // Two folders may each have an index.html, so with several inputs an id starts with its folder's name.
        const { folderDocuments } = await import('./pages.js');
        yield* folderDocuments(path, inputs.length > 1 ? basename(resolve(path)) : '', { ...options, onBadRow });
      }
    }
  }, options.onBadRow);
}

async function* fileDocuments(path: string, options: ReadOptions & { onBadRow: OnBadRow }): AsyncGenerator<Placed> {
  const page = async () => (await import('./pages.js')).pageDocument(path);
  if (/\.(x?html?|mdx?|markdown)(\.gz)?$/i.test(path)) return yield await page();
  using file = await openText(path);
  if (file.head.trim() === '' && file.head.length < 1000) return;
  if (isJson(file)) return yield* jsonRecords(file, options.onBadRow);

  const ids = options.id === undefined ? DEFAULT_IDS : [options.id.toLowerCase()];
  const header = findHeader(file, (columns) => columns.some((column) => ids.includes(column.toLowerCase())));
  const columns = msmarcoColumns(file);
  // A passage may happen to read "..., id, ...", but a header among tab-separated lines is itself tab-separated.
  if (header && (!columns || header.delimiter === '\t') && !followsRow(file, header)) {
    const { tableDocuments } = await import('./table-documents.js');
    return yield* tableDocuments(file, header, { ...options, ids });
  }
  if (columns) return yield* msmarcoDocuments(file, columns, options.onBadRow);
  if (/\.txt(\.gz)?$/i.test(path)) return yield await page();

  const guess = candidateHeaders(file).reduce((a, b) => (b.columns.length > a.columns.length ? b : a));
  throw badFile(
    lineOf(file, guess.line),
    `there is no header with a column ${ids.map(quote).join(' or ')} and some text (this row has ${guess.columns.slice(0, 8).map(quote).join(', ')})`,
    "Name the id's column with --id, or add a header",
  );
}
