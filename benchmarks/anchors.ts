import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { DomUtils, parseDocument } from 'htmlparser2';
import { using } from '../src/cli/shared.js';
import { BisonError, compare, type Evaluation, evaluate, type Qrels, type Run, readDocuments } from '../src/index.js';
import { printTable } from './report.js';
import { take } from './texts.js';

/** The pages of a back-of-book index. They are kept out of the collection, so no query is made from an anchor in it. */
const BOOK_INDEX = /^(genindex.*|py-modindex|bookindex)\.html$/;
const QUERIES = 1500;

/** Each top-level entry of the book's index as a query, with the pages that it lists as its answers. */
function knownItems(folder: string): Qrels {
  const page = readdirSync(folder).find((file) => file === 'genindex-all.html' || file === 'bookindex.html');
  if (!page)
    throw new BisonError(
      'BAD_FILE',
      `${folder}: there is no genindex-all.html or bookindex.html. Name a Sphinx or DocBook manual.`,
    );
  const entries = DomUtils.getElementsByTagName(
    (name) => name === 'li' || name === 'dt',
    parseDocument(readFileSync(join(folder, page), 'utf8')),
  );
  const items: Qrels = new Map();
  for (const entry of entries) {
    const links = DomUtils.getElementsByTagName('a', entry.children, false).filter(({ attribs }) =>
      /\.html#?/.test(attribs.href ?? ''),
    );
    const nested = ['li', 'dd'].includes((entry.parent?.parent as { name?: string } | null)?.name ?? '');
    const term = entry.children.map((child) => DomUtils.textContent(child).trim()).find(Boolean) ?? '';
    const query = term.replace(/,$/, '');
    if (nested || links.length === 0 || !/\p{L}{3}/u.test(query)) continue;
    items.set(query, new Map(links.map(({ attribs }) => [attribs.href.replace(/#.*/, ''), 1])));
  }
  const step = Math.ceil(items.size / QUERIES);
  return new Map([...items].filter((_, i) => i % step === 0));
}

export async function measureAnchors(folder: string, work: string): Promise<void> {
  const qrels = knownItems(folder);
  const site = join(work, 'site');
  cpSync(folder, site, { recursive: true, filter: (path) => !BOOK_INDEX.test(basename(path)) });
  const pages = await take(readDocuments(site), Number.POSITIVE_INFINITY);
  const modes = ['keyword', 'semantic', 'hybrid'] as const;
  const score = (name: string, documents: typeof pages) =>
    using(join(work, name), { create: true }, async (collection) => {
      await collection.add(documents);
      const evaluations: Evaluation[] = [];
      for (const mode of modes) {
        const run: Run = new Map();
        const queries = [...qrels.keys()].map((query): [string, string] => [query, query]);
        for await (const [query, results] of collection.run(queries, { mode, phrases: false })) run.set(query, results);
        evaluations.push(evaluate(qrels, run, { metrics: ['mrr@10'] }));
      }
      return evaluations;
    });
  const without = await score(
    'without',
    pages.map(({ anchor: _, ...page }) => page),
  );
  const anchored = await score('with', pages);
  const linked = pages.filter(({ anchor }) => (anchor as string[]).length > 0).length;
  printTable(`MRR@10 of ${qrels.size} index entries on ${pages.length} pages, ${linked} of them with anchors`, [
    ['', 'without anchors', 'with', 'p'],
    ...modes.map((mode, i) => [
      mode,
      without[i].metrics['mrr@10'].toFixed(4),
      anchored[i].metrics['mrr@10'].toFixed(4),
      compare(without[i], anchored[i])['mrr@10'].p.toFixed(4),
    ]),
  ]);
}
