import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { pagesOf } from '../index/arrays.js';
import { randomFor } from '../src/training/random.js';
import { runCommand } from './command.js';
import { printTable } from './report.js';
import { pooledDocuments, take } from './texts.js';

/** Times every command on inputs of unusual shapes. `scale` multiplies their sizes. */
export async function measureUnusual(corpus: string, { scale, work }: { scale: number; work: string }): Promise<void> {
  const words = (await take(pooledDocuments(corpus), 5000)).flatMap(({ text }) => text.match(/\p{L}+/gu) ?? []);
  const random = randomFor('unusual');
  const below = (limit: number) => Math.floor(random() * limit);
  /** A few of the numbers come up far more often than the rest, as with words and queries. */
  const skewed = (limit: number) => Math.floor(limit ** random()) - 1;
  const prose = (length: number, from = below(words.length)) =>
    Array.from({ length }, (_, i) => words[(from + i) % words.length]).join(' ');
  const chinese = (length: number) =>
    Array.from({ length }, (_, i) => (i % 20 === 19 ? '。' : String.fromCodePoint(0x4e00 + skewed(4000)))).join('');
  const file = async (name: string, count: number, line: (n: number) => string | object, header = '') => {
    const text = (value: string | object) => `${typeof value === 'string' ? value : JSON.stringify(value)}\n`;
    const pages = pagesOf(Array(Math.ceil(count)).keys()).map((page) => page.map((n) => text(line(n))).join(''));
    await pipeline(Iterator.concat([header], pages), createWriteStream(join(work, name)));
    return join(work, name);
  };
  const rows: string[][] = [];
  const time = async (name: string, ...args: string[]) => rows.push([name, (await runCommand(args)).cell]);
  const at = (name: string) => ['--index', join(work, name)];
  const short = ['--passages', '1'];
  const keyword = ['--model', 'none'];

  const books = await file('books.jsonl', 20, (id) => ({ id, title: prose(5), text: prose(150_000 * scale) }));
  await time('index: 20 books, the first passage of each', 'index', books, ...at('books'), ...short);
  await time('search them, with snippets', 'search', prose(3), '--snippets', ...at('books'));
  await time('rerank 3 of them', 'search', prose(3), '--rerank-depth', '3', ...at('books'));
  await time('similar', 'similar', '0', ...at('books'));
  await time('a query of 2,000 words', 'search', prose(2000).slice(0, 20_000), ...at('books'));

  const pages = await file('chinese.jsonl', 20_000 * scale, (id) => ({ id, title: chinese(12), text: chinese(300) }));
  await time('index: Chinese pages, keyword', 'index', pages, ...at('chinese'), ...keyword);
  await time('search them, with snippets', 'search', chinese(6), '--snippets', ...at('chinese'));
  await time('a query of 5,000 characters', 'search', chinese(5000), ...at('chinese'));

  const count = Math.ceil(20_000 * scale);
  const names = Array.from({ length: 30 }, (_, i) => `field${i}`);
  const table = await file('wide.csv', count, (id) => [id, ...names.map(() => prose(4))].join(), `id,${names}\n`);
  await time('index: CSV of 30 fields, keyword', 'index', table, ...at('wide'), ...keyword);
  await time(
    'search, with a phrase and 5 facets',
    'search',
    `"${prose(2)}" ${prose(3)}`,
    '--facets',
    names.slice(0, 5).join(),
    ...at('wide'),
  );
  await time('a prefix of one letter', 'search', 's', '--prefix', ...at('wide'));
  for (const command of ['info', 'check', 'refresh']) await time(command, command, ...at('wide'));
  await time('backup', 'backup', '--out', join(work, 'copy'), ...at('wide'));
  await time('export for Solr', 'export', '--to', 'solr', '--out', join(work, 'solr'), '--name', 'wide', ...at('wide'));

  const line = (n: number) => `${Math.floor(n / 1000)} Q0 d${n % 1000} ${1 + (n % 1000)} ${below(2000) / 100} run`;
  const [run, other] = [await file('a.trec', 1e6 * scale, line), await file('b.trec', 1e6 * scale, line)];
  const qrels = [
    '--qrels',
    await file('qrels.txt', 50_000 * scale, (n) => `${Math.floor(n / 50)} 0 d${7 * (n % 50)} ${n % 3}`),
  ];
  await time('eval: a long run', 'eval', ...qrels, '--run', run);
  await time('two, with a report', 'eval', ...qrels, '--run', run, other, '--report', join(work, 'report.html'));

  const click = (query: number) => `${prose(3, 7 * query)},${(query + skewed(10)) % count},1`;
  const clicks = await file('clicks.csv', 1e7 * scale, () => click(skewed(1e6 * scale)), 'query,id,count\n');
  await time(
    'train: a long click log, the clicks rung',
    'train',
    '--clicks',
    clicks,
    '--rungs',
    'clicks',
    ...at('wide'),
  );
  await time('delete', 'delete', '1', ...at('wide'));
  printTable(`Unusual inputs at a scale of ${scale}: time, and peak resident memory`, rows);
}
