import { connect, Index, rerankers } from '@lancedb/lancedb';
import type { Reply, Request } from './protocol.js';
import { type Encode, loadEncoder } from './transformers.js';

const encoders = new Map<number | undefined, Encode>();

async function encoder(threads?: number): Promise<Encode> {
  const encode = encoders.get(threads) ?? (await loadEncoder(threads));
  encoders.set(threads, encode);
  await encode(['warm up'], 128, 1);
  return encode;
}

/**
 * LanceDB's hybrid search with both its indexes. Queries are encoded on one thread and on all, and the faster counts.
 */
async function search({ folder, documents, warmUp, queries }: Request & { task: 'search' }): Promise<Reply> {
  const vectors = await (await encoder())(
    documents.map(({ text }) => text),
    256,
    8,
  );
  const rows = documents.map((document, i) => ({ ...document, vector: Array.from(vectors[i]) }));
  const table = await (await connect(folder)).createTable('documents', rows, { mode: 'overwrite' });
  await table.createIndex('text', { config: Index.fts() });
  await table.createIndex('vector', { config: Index.hnswSq({ distanceType: 'dot', numPartitions: 1 }) });
  const reranker = await rerankers.RRFReranker.create();

  const rounds: Reply[] = [];
  for (const threads of [1, undefined]) {
    const encode = await encoder(threads);
    const times: number[] = [];
    for (const query of [...warmUp, ...queries]) {
      const start = performance.now();
      const [vector] = await encode([query], 256, 1);
      await table
        .query()
        .nearestTo(vector)
        .distanceType('dot')
        .fullTextSearch(query)
        .rerank(reranker)
        .select(['id', 'text'])
        .limit(10)
        .toArray();
      times.push(performance.now() - start);
    }
    rounds.push(times.slice(warmUp.length));
  }
  const total = (times: number[]) => times.reduce((sum, time) => sum + time, 0);
  return rounds.reduce((a, b) => (total(b) < total(a) ? b : a));
}

async function answer(request: Request): Promise<Reply> {
  if (request.task === 'search') return search(request);
  const encode = await encoder(request.threads);
  const start = performance.now();
  await encode(request.texts, request.tokens, request.batch);
  return [performance.now() - start];
}

process.on('message', async (request: Request) => process.send?.(await answer(request)));
