import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Collection } from '../src/index.js';
import { mean } from '../src/metrics/arithmetic.js';
import type { Dataset } from './dataset.js';
import { measureFilters } from './filters.js';
import { median, percentile, printTable, timed } from './report.js';
import { pooledDocuments, take } from './texts.js';

/** Enough to bring on a checkpoint of the large collection's graph, and many rebuilds of the small collection. */
const UPSERTS = 3000;

type Text = { id: string; text: string };

async function measureBulkAdd(collection: Collection, documents: Text[], queries: string[]): Promise<void> {
  let adding = true;
  const added = collection.add(documents).finally(() => {
    adding = false;
  });
  const waits: number[] = [];
  // The pause is timed too, since a blocked event loop would make it late.
  const search = () => setTimeout(20).then(() => collection.search(queries[waits.length % queries.length]));
  while (adding) waits.push((await timed(search)) - 20);
  await added;
  printTable(`${waits.length} searches during a bulk add in the same process, ms`, [
    ['p50', 'p99', 'longest'],
    [0.5, 0.99, 1].map((share) => percentile(waits, share).toFixed(1)),
  ]);
}

async function measureUpserts(collection: Collection, folder: string, documents: Text[]): Promise<(string | number)[]> {
  const graph = () => readdirSync(folder).find((file) => file.endsWith('.hnsw'));
  const graphs = new Set([graph()]);
  const times: number[] = [];
  for (let i = 0; i < UPSERTS; i++) {
    const { id, text } = documents[(i * 17) % documents.length];
    times.push(await timed(() => collection.add([{ id, text: `${text} revision ${i}` }])));
    graphs.add(graph());
  }
  const reclaiming = await timed(() => collection.delete(documents.filter((_, i) => i % 5 < 2).map(({ id }) => id)));
  const figures = [median(times), mean(times), percentile(times, 1)].map((ms) => ms.toFixed(2));
  return [documents.length, ...figures, graphs.size - 1, reclaiming.toFixed(0)];
}

export async function measureLiveData({ corpus, queries }: Dataset, work: string): Promise<void> {
  const documents = await take(pooledDocuments(corpus), 55_000);
  const few = documents.slice(0, 500);
  const texts = [...queries.values()].slice(0, 300);
  const [smallFolder, largeFolder] = [join(work, 'small'), join(work, 'large')];
  const [small, large] = [await Collection.open(smallFolder), await Collection.open(largeFolder)];
  for (const collection of [small, large]) {
    await collection.add(few);
    await collection.search('warm up');
  }
  await measureBulkAdd(large, documents, texts);
  await measureFilters(large, largeFolder, documents, texts);
  printTable(`${UPSERTS} upserts of one changed document, ms`, [
    ['documents', 'median', 'mean', 'longest', 'graph files written', 'a delete that reclaims space'],
    await measureUpserts(small, smallFolder, few),
    await measureUpserts(large, largeFolder, documents),
  ]);
  await Promise.all([small.close(), large.close()]);
}
