import { readdir, stat } from 'node:fs/promises';
import { basename, join, posix } from 'node:path';
import { unescape as decodePercents } from 'node:querystring';
import { scratchDatabase } from '../../index/connection.js';
import { BisonError, exceeded } from '../../index/errors.js';
import { LIMITS } from '../limits.js';
import { type Page, parseHtml } from './html.js';
import { parseMarkdown } from './markdown.js';
import type { Listeners, Placed } from './source.js';
import { badFile, openText, unreadable } from './text.js';

const PAGE = /\.(x?html?|mdx?|markdown|txt)(\.gz)?$/i;
/** Dependencies, and the copy of each page's source that Sphinx leaves beside it. */
const SKIPPED_FOLDERS = new Set(['node_modules', '_sources']);
/** Text that leads to more pages than this ("Next", "here", "source") says nothing about any of them. */
const GENERIC_TARGETS = 8;
const NAVIGATION = /^(\P{L}*|(click )?here|(read |learn )?more|next|prev(ious)?|up|home|back|top|link|this( page)?)$/iu;
const ANCHORS_PER_PAGE = 50;
const LONGEST_ANCHOR = 200;

async function readPage(path: string): Promise<Page> {
  using file = await openText(path);
  let content = '';
  for await (const chunk of file.chunks) {
    content += chunk;
    if (content.length > LIMITS.documentSize)
      throw exceeded(path, "the page's size in characters", LIMITS.documentSize, 'Split it');
  }
  const [extension, kind] = PAGE.exec(path) as RegExpExecArray;
  const title = basename(path, extension);
  if (/^txt$/i.test(kind)) return { title, text: content.replaceAll('\r\n', '\n').trim(), links: [] };
  try {
    const page = (/htm/i.test(kind) ? parseHtml : parseMarkdown)(content);
    return { ...page, title: page.title || title };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw badFile(path, 'its markup nests too deeply', 'Close its elements, or leave it out with --skip-bad');
  }
}

/** The pages below a folder, as sorted relative paths. Links to folders are not followed, so no loop can form. */
async function* pagesIn(root: string, onNote?: (note: string) => void, folder = ''): AsyncGenerator<string> {
  const entries = await readdir(join(root, folder), { withFileTypes: true }).catch((error) => {
    throw unreadable(join(root, folder), error);
  });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = posix.join(folder, entry.name);
    if (entry.name.startsWith('.')) continue;
    if (entry.isDirectory()) {
      if (!SKIPPED_FOLDERS.has(entry.name)) yield* pagesIn(root, onNote, path);
    } else if (PAGE.test(entry.name) && (await stat(join(root, path)).catch(() => undefined))?.isFile()) {
      yield path;
    } else if (folder === '' && /\.(csv|tsv|jsonl|ndjson)(\.gz)?$/i.test(path)) {
      onNote?.(`${join(root, path)}: passed over, since it is not a page. Name it as an input to index its rows.`);
    }
  }
}

/** What a page and the links to it have in common, however a site generator spells them. */
function addressOf(path: string): string {
  return path
    .replace(PAGE, '')
    .replace(/(^|\/)(index|readme)$/i, '')
    .replace(/^\/|\/$/g, '');
}

/** The address that a link leads to, if it stays within the folder. */
function follow(from: string, href: string): string | undefined {
  const path = decodePercents(href.trim().replace(/[?#].*/s, ''));
  if (path === '' || /^([a-z][a-z0-9+.-]*:|\/\/)/i.test(path)) return undefined;
  const target = path.startsWith('/') ? posix.normalize(path) : posix.join(posix.dirname(from), path);
  return addressOf(target.replace(/^\.\/?$/, ''));
}

/** One page, given by itself. */
export async function pageDocument(path: string): Promise<Placed> {
  const { title, text } = await readPage(path);
  return { place: path, value: { id: basename(path), title, url: basename(path), text } };
}

/** A folder's pages, each with the text of the links to it from the others, most used first. */
export async function* folderDocuments(
  root: string,
  prefix: string,
  { onBadRow, onNote }: Listeners,
): AsyncGenerator<Placed> {
  const site = scratchDatabase(`
    CREATE TABLE pages (key INTEGER PRIMARY KEY, path TEXT, title TEXT, text TEXT);
    CREATE TABLE links (target TEXT, text TEXT COLLATE NOCASE, uses INTEGER, PRIMARY KEY (target, text)) WITHOUT ROWID;`);
  try {
    let pages = 0;
    for await (const path of pagesIn(root, onNote)) {
      pages++;
      const page = await readPage(join(root, path)).catch((error) => {
        if (!(error instanceof BisonError)) throw error;
        onBadRow(error);
      });
      if (!page) continue;
      site.sql('INSERT INTO pages VALUES (NULL, ?, ?, ?)').run(path, page.title, page.text);
      for (const { href, text } of page.links) {
        const target = follow(path, href);
        if (target === undefined || target === addressOf(path) || text.length > LONGEST_ANCHOR || NAVIGATION.test(text))
          continue;
        site.sql('INSERT INTO links VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET uses = uses + 1').run(target, text);
      }
    }
    if (pages === 0) {
      throw badFile(
        root,
        'the folder has no corpus.jsonl and no HTML, Markdown or text pages',
        'Name the data files in it instead',
      );
    }

    site
      .sql(
        `DELETE FROM links WHERE text IN (SELECT text FROM links GROUP BY text HAVING count(*) > ${GENERIC_TARGETS})`,
      )
      .run();
    const anchors = site
      .sql(`SELECT text FROM links WHERE target = ? ORDER BY uses DESC, text LIMIT ${ANCHORS_PER_PAGE}`)
      .pluck();
    type Row = { key: number; path: string; title: string; text: string };
    for (const { path, title, text } of site.paged<Row>('SELECT * FROM pages WHERE key > ? ORDER BY key')) {
      const url = posix.join(prefix, path);
      yield { place: join(root, path), value: { id: url, title, url, anchor: anchors.all(addressOf(path)), text } };
    }
  } finally {
    site.close();
  }
}
