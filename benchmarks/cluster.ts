import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { using } from '../src/cli/shared.js';
import {
  ClusterCollection,
  type Collection,
  evaluate,
  exportIndex,
  type Qrels,
  type Run,
  readDocuments,
} from '../src/index.js';
import { CLUSTER_MODES } from '../src/search/fusion.js';
import type { Dataset } from './dataset.js';
import { median, printTable, timed, timeEach } from './report.js';

const TIMED_QUERIES = 300;
const LEASE_RENEWAL = 32_000;

interface Sizes {
  store: { size_in_bytes: number };
  segments: { file_sizes: Record<string, { size_in_bytes: number }> };
}

async function call<T>(url: string, method: string, path: string): Promise<T> {
  const response = await fetch(`${url}/${path}`, { method });
  if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
  return (await response.json()) as T;
}

/** One copy's bytes on disk, and those of them that a vector search wants in memory. */
async function sizesOf(url: string, index: string): Promise<number[]> {
  // What a node keeps of recent writes, in case a replica needs them, is dropped by a merge once the replicas' leases have moved on.
  for (const _ of [1, 2]) {
    await call(url, 'POST', `${index}/_flush`);
    await setTimeout(LEASE_RENEWAL);
  }
  await call(url, 'POST', `${index}/_forcemerge?max_num_segments=1`);
  await call(url, 'POST', `${index}/_refresh`);
  const stats = await call<{ _all: { primaries: Sizes } }>(url, 'GET', `${index}/_stats?include_segment_file_sizes`);
  const files = stats._all.primaries.segments.file_sizes;
  const total = (extensions: string[]) => extensions.reduce((sum, name) => sum + (files[name]?.size_in_bytes ?? 0), 0);
  return [total(Object.keys(files)), total(['vec', 'vex'])];
}

/** Exports each data set's index, and measures the cluster beside it. The cluster must take plain, anonymous requests. */
export async function measureCluster(
  datasets: Dataset[],
  { url, work }: { url: string[]; work: string },
): Promise<void> {
  const quality: (string | number)[][] = [];
  const costs: (string | number)[][] = [];
  for (const { name, corpus, queries, qrels } of datasets) {
    const ndcg = async (runs: ReturnType<Collection['run']>) => {
      const run: Run = new Map();
      for await (const [id, results] of runs) run.set(id, results);
      return evaluate(qrels as Qrels, run).metrics['ndcg@10'].toFixed(4);
    };
    const folder = join(work, `${name}-bison`);
    const { documents, passages, embedded } = await using(folder, { create: true }, async (collection) => {
      await collection.add(readDocuments(corpus));
      return { ...(await collection.info()), embedded: await ndcg(collection.run(queries)) };
    });

    const alias = `bison-bench-${process.pid}`;
    const exporting = () => exportIndex(folder, { to: 'opensearch', url, name: alias });
    const [first, again] = [await timed(exporting), await timed(exporting)];
    const cluster = await ClusterCollection.open(url, alias);
    const index = (await cluster.info()).index as string;
    try {
      const cells: string[] = [];
      for (const mode of CLUSTER_MODES) {
        const score = await ndcg(cluster.run(queries, { mode }));
        const times = await timeEach([...queries.values()].slice(0, TIMED_QUERIES), (text) =>
          cluster.search(text, { mode }),
        );
        cells.push(`${score} in ${median(times).toFixed(1)} ms`);
      }
      quality.push([name, embedded, ...cells]);
      const rates = [first, again].map((time) => Math.round((1000 * documents) / time));
      const bytes = (await sizesOf(url[0], index)).map((size) => Math.round(size / documents));
      costs.push([name, documents, (passages / documents).toFixed(2), ...rates, ...bytes]);
    } finally {
      await cluster.close();
      await call(url[0], 'DELETE', `${index},${alias}-statistics`);
    }
  }
  printTable('nDCG@10, and the median time of a search', [['', 'embedded hybrid', ...CLUSTER_MODES], ...quality]);
  printTable('For each document', [
    ['', 'documents', 'passages', 'exported a second', 'compared a second', 'bytes on disk', 'of vectors and graph'],
    ...costs,
  ]);
}
