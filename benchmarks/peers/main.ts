import { readFileSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import MiniSearch from 'minisearch';
import * as lancedb from './lancedb.js';
import type { Reply, Request } from './protocol.js';
import { loadEncoder } from './transformers.js';

const QUERY_TOKENS = 256;
const QUERY_BATCH = 32;
const REPLIES = 3;
/** MiniSearch has no list of its own, and is far quicker with one. */
const STOP_WORDS = new Set(
  'a an and are as at be but by for if in into is it no not of on or such that the their then there these they this to was will with'.split(
    ' ',
  ),
);

const kept = new Map<string, unknown>();
const once = <T>(key: string, make: () => T) => kept.getOrInsertComputed(key, make) as T;
const tableIn = (folder: string) => once(folder, () => lancedb.open(folder));
const encoder = (threads?: number) =>
  once(`encoder ${threads}`, async () => {
    const encode = await loadEncoder(threads);
    await encode(['warm up'], QUERY_TOKENS, 1);
    return encode;
  });

const documentsIn = (corpus: string): { id: string; text: string }[] =>
  readFileSync(corpus, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

function miniSearch(corpus: string): MiniSearch {
  const processTerm = (term: string) => (STOP_WORDS.has(term.toLowerCase()) ? null : term.toLowerCase());
  const index = new MiniSearch({ fields: ['text'], storeFields: ['text'], processTerm });
  index.addAll(documentsIn(corpus));
  return index;
}

async function whole(work: () => Promise<unknown>): Promise<Reply> {
  const start = performance.now();
  await work();
  return { times: [performance.now() - start] };
}

async function each(queries: string[], search: (query: string) => Promise<{ id: string }[]>): Promise<Reply> {
  const [times, hits]: [number[], string[][]] = [[], []];
  for (const query of queries) {
    const start = performance.now();
    const found = await search(query);
    times.push(performance.now() - start);
    hits.push(found.map(({ id }) => id));
  }
  return { times, hits };
}

async function index({ corpus, folder, tokens, batch, vectors: file }: Request & { task: 'index' }): Promise<void> {
  kept.delete(folder);
  const documents = documentsIn(corpus);
  if (file) return lancedb.build(folder, documents, new Float32Array(readFileSync(file).buffer));
  const vectors = await (await loadEncoder())(
    documents.map(({ text }) => text),
    tokens,
    batch,
  );
  const joined = new Float32Array(vectors.length * vectors[0].length);
  for (const [i, vector] of vectors.entries()) joined.set(vector, i * vector.length);
  await lancedb.build(folder, documents, joined);
}

/** Encodes all the queries in batches, and then searches for several at a time. */
async function throughput({ folder, queries, threads, concurrency }: Request & { task: 'throughput' }): Promise<Reply> {
  const [table, encode] = [await tableIn(folder), await encoder(threads)];
  return whole(async () => {
    const vectors = await encode(queries, QUERY_TOKENS, QUERY_BATCH);
    const waiting = queries.entries();
    const client = async () => {
      for (const [i, query] of waiting) await lancedb.hybrid(table, query, vectors[i]);
    };
    await Promise.all(Array.from({ length: concurrency }, client));
  });
}

async function answer(request: Request): Promise<Reply> {
  switch (request.task) {
    case 'encode': {
      const encode = await encoder(request.threads);
      return whole(() => encode(request.texts, request.tokens, request.batch));
    }
    case 'index':
      return whole(() => index(request));
    case 'throughput':
      return throughput(request);
    case 'hybrid': {
      const [table, encode] = [await tableIn(request.folder), await encoder(request.threads)];
      return each(request.queries, async (query) =>
        lancedb.hybrid(table, query, (await encode([query], QUERY_TOKENS, 1))[0], request.depth, request.breadth),
      );
    }
    case 'recall': {
      const { folder, queries, breadths } = request;
      const sums = breadths.map(() => 0);
      for (const vector of await (await encoder())(queries, QUERY_TOKENS, 1)) {
        for (const [i, recall] of (await lancedb.recalls(await tableIn(folder), vector, breadths)).entries())
          sums[i] += recall;
      }
      return { times: [], recalls: sums.map((sum) => sum / queries.length) };
    }
    case 'lancedb': {
      const table = await tableIn(request.folder);
      return each(request.queries, (query) => lancedb.keyword(table, query));
    }
    case 'minisearch': {
      const index = once(request.corpus, () => miniSearch(request.corpus));
      return each(request.queries, async (query) => index.search(query).slice(0, 10));
    }
    default:
      throw new Error(`${request.task} is for the Python peer.`);
  }
}

for await (const line of createInterface(process.stdin))
  writeSync(REPLIES, `${JSON.stringify(await answer(JSON.parse(line)))}\n`);
