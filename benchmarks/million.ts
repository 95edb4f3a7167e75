import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { IndexReader } from '../index/reader.js';
import { Store } from '../index/store.js';
import { using } from '../src/cli/shared.js';
import { readQueries } from '../src/index.js';
import { mean } from '../src/metrics/arithmetic.js';
import { randomFor, sample } from '../src/training/random.js';
import { COMMAND, runCommand } from './command.js';
import { printTable } from './report.js';

const WORDS = { least: 4, most: 14 };
const QUERIES = 2000;
const RECALL_QUERIES = 200;
const ROUNDING = 1e-6;

/** The clauses of plain or gzipped texts. Brackets and backslashes hold a dictionary's sources and pronunciations. */
function clausesOf(files: string[]): string[] {
  const clauses = files.flatMap((file) =>
    (/\.[dg]z$/.test(file) ? gunzipSync(readFileSync(file)) : readFileSync(file))
      .toString()
      .replace(/\[[^\]]*\]|\\[^\\\n]*\\|[{}"]/g, '')
      .split(/[.;:|]\s|\n\s*\n|\n(?=\S)/)
      .map((clause) => clause.trim().split(/\s+/))
      .filter((words) => words.length >= WORDS.least && words.every((word) => /^[(a-z][a-z'(),-]*$/i.test(word)))
      .map((words) => words.slice(0, WORDS.most).join(' ')),
  );
  return [...new Set(clauses)];
}

/** Each clause once, and then halves of two joined, in a random order so that every tenth is alike. */
function* documentsOf(clauses: string[], count: number): Generator<string> {
  const random = randomFor('million');
  const pick = () => clauses[Math.floor(random() * clauses.length)].split(' ');
  const texts = new Set(clauses.slice(0, count));
  while (texts.size < count) {
    const [a, b] = [pick(), pick()];
    texts.add([...a.slice(0, Math.ceil(a.length / 2)), ...b.slice(b.length >> 1)].join(' '));
  }
  for (const [id, text] of sample(texts, count, random).entries())
    yield `${JSON.stringify({ id, text, year: 1950 + (id % 75) })}\n`;
}

/** Runs `index`, and gives the second at which each count of documents was first seen. The last is the command's end. */
async function watchIndexing(corpus: string, index: string): Promise<[documents: number, seconds: number][]> {
  const start = performance.now();
  const child = spawn(process.execPath, [COMMAND, 'index', corpus, '--index', index], { stdio: ['ignore', 2, 2] });
  const seen = new Map<number, number>();
  const seconds = () => (performance.now() - start) / 1000;
  for (const ended = once(child, 'exit'); !(await Promise.race([ended, setTimeout(500)]));) {
    if (!Store.exists(index)) continue;
    seen.getOrInsert(await IndexReader.once(index, (view) => view.manifest.documents), seconds());
  }
  return [...seen.set(Math.max(...seen.keys()), seconds())].filter(([documents]) => documents > 0);
}

function printPace(seen: [number, number][], count: number): void {
  const at = (tenth: number) => seen.find(([documents]) => documents >= (tenth * count) / 10) ?? seen[seen.length - 1];
  const rates = Array.from({ length: 10 }, (_, i) => (at(i + 1)[0] - at(i)[0]) / (at(i + 1)[1] - at(i)[1]));
  printTable(`Indexing took ${Math.round(at(10)[1])} s, and its first commit came at ${Math.round(at(0)[1])} s`, [
    ['documents a second, by tenth', ...rates.map(Math.round)],
    ['the last over the first', (rates[9] / rates[0]).toFixed(2)],
  ]);
}

async function recallOf(index: string, queries: string[]): Promise<number> {
  return using(index, {}, async (collection) => {
    const recalls: number[] = [];
    for (const query of queries) {
      const search = async (exact: boolean) => (await collection.search(query, { mode: 'semantic', exact })).hits;
      const [found, exact] = [await search(false), await search(true)];
      recalls.push(
        found.filter(({ score }) => score >= exact[exact.length - 1].score - ROUNDING).length / exact.length,
      );
    }
    return mean(recalls);
  });
}

/** Makes a BEIR folder of short documents, `million`, in the work folder, and indexes and searches it by the command. */
export async function measureMillion(files: string[], options: { queries: string; documents: number; work: string }) {
  const [folder, index] = ['million', 'million-bison'].map((name) => join(options.work, name));
  const [corpus, queriesFile] = ['corpus.jsonl', 'queries.jsonl'].map((name) => join(folder, name));
  const queries = (await readQueries(options.queries)).values().take(QUERIES).toArray();
  mkdirSync(folder, { recursive: true });
  writeFileSync(queriesFile, queries.map((text, _id) => `${JSON.stringify({ _id, text })}\n`).join(''));
  if (!existsSync(index)) {
    const clauses = clausesOf(files);
    console.log(`${clauses.length} distinct clauses`);
    await pipeline(documentsOf(clauses, options.documents), createWriteStream(corpus));
    printPace(await watchIndexing(corpus, index), options.documents);
  }

  const run = async (...args: string[]) => [
    args.join(' ').replace(queriesFile, 'FILE'),
    (await runCommand([...args, '--index', index])).cell,
  ];
  const { passages, bytes } = await using(index, {}, (collection) => collection.info());
  printTable(`${passages} passages, ${Math.round(bytes / 1e6)} MB on disk: time, and peak resident memory`, [
    await run('search', queries[0], '--mode', 'keyword'),
    await run('search', queries[0]),
    await run('search', queries[0], '--no-exact'),
    await run('search', queries[0], '--filter', '{"year":1999}'),
    await run('search', '--queries', queriesFile, '--mode', 'keyword'),
    await run('search', '--queries', queriesFile),
    ['semantic recall@10', (await recallOf(index, queries.slice(-RECALL_QUERIES))).toFixed(4)],
  ]);
}
