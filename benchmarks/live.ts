import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { IndexReader } from '../index/reader.js';
import { analyzerFor } from '../src/collection/schema.js';
import type { Encoding, Settings } from '../src/collection/settings.js';
import { statisticsOf } from '../src/collection/statistics.js';
import { Towers } from '../src/collection/towers.js';
import { Collection, type Mode } from '../src/index.js';
import { queryWeights } from '../src/text/weights.js';
import type { Dataset } from './dataset.js';
import { mean, median, percentile, printTable, timed, timeEach } from './report.js';
import { pooledDocuments, take } from './texts.js';

const SELECTIVITIES = [0.001, 0.01, 0.05, 0.1, 0.2, 0.5, 0.9];
const UPSERTS = 200;

type Product = { id: string; text: string; lot: number };

/** Each query's documents in the order of an exact scan, with the same vectors as the index has. */
async function exactTops(folder: string, queries: string[], documents: Product[]): Promise<Set<string>[][]> {
  const reader = new IndexReader<Settings>(folder);
  const towers = new Towers(folder);
  const tops = await reader.read(async (view) => {
    const { settings } = view.manifest;
    const tower = await towers.get(settings);
    const statistics = statisticsOf(settings.encoding as Encoding, view.store);
    const features = queries.map((text) => {
      const tokens = analyzerFor(settings.language).words(text);
      return tower.featurizer.query({ text, tokens }, queryWeights(tokens, statistics))[0];
    });
    return (await tower.encode(features)).map((vector) => {
      const ranked = documents
        .map(({ id, lot }, doc) => ({ id, lot, score: view.vectorTable().score(vector, doc) }))
        .sort((a, b) => b.score - a.score || (a.id < b.id ? -1 : 1));
      return [...SELECTIVITIES, 1].map(
        (share) =>
          new Set(
            ranked
              .filter(({ lot }) => lot < share)
              .slice(0, 10)
              .map(({ id }) => id),
          ),
      );
    });
  });
  await Promise.all([reader.close(), towers.close()]);
  return tops;
}

async function measureFilters(
  collection: Collection,
  folder: string,
  documents: Product[],
  queries: string[],
): Promise<void> {
  const exact = await exactTops(folder, queries, documents);
  const time = async (mode: Mode, share: number) => {
    const search = (query: string) =>
      collection.search(query, { mode, filter: share < 1 ? { lot: { lt: share } } : undefined });
    await timeEach(queries, search);
    return median(await timeEach(queries, search));
  };
  const modes = ['hybrid', 'semantic', 'keyword'] as const;
  const plain: number[] = [];
  for (const mode of modes) plain.push(await time(mode, 1));
  const rows: string[][] = [];
  for (const [s, share] of [...SELECTIVITIES, 1].entries()) {
    const recalls: number[] = [];
    for (const [q, query] of queries.entries()) {
      const { hits } = await collection.search(query, { mode: 'semantic', filter: { lot: { lt: share } } });
      recalls.push(hits.filter(({ id }) => exact[q][s].has(id)).length / exact[q][s].size);
    }
    const cells: string[] = [];
    for (const [m, mode] of modes.entries()) {
      const ms = share < 1 ? await time(mode, share) : plain[m];
      cells.push(`${ms.toFixed(2)} (${(ms / plain[m]).toFixed(1)}x)`);
    }
    rows.push([share < 1 ? `${100 * share}%` : 'no filter', mean(recalls).toFixed(4), ...cells]);
  }
  printTable(`Range filters on ${documents.length} documents, median ms`, [
    ['eligible', 'recall@10', ...modes],
    ...rows,
  ]);
}

async function measureUpserts(collection: Collection, folder: string, documents: Product[]): Promise<string[]> {
  const graphs = () =>
    String(
      readdirSync(folder).flatMap((file) =>
        file.endsWith('.hnsw') ? [file, statSync(join(folder, file)).mtimeMs] : [],
      ),
    );
  const before = graphs();
  const times = await timeEach(documents.slice(0, UPSERTS), (document) =>
    collection.add([{ ...document, text: `${document.text} revised` }]),
  );
  return [
    String(documents.length),
    ...[median(times), mean(times)].map((ms) => ms.toFixed(2)),
    graphs() === before ? 'no' : 'yes',
  ];
}

export async function measureLiveData({ corpus, queries }: Dataset, work: string): Promise<void> {
  // Multiples of the golden ratio are evenly spread, and have nothing to do with the text.
  const documents = (await take(pooledDocuments(corpus), 55_000)).map((document, i) => ({
    ...document,
    lot: (i * 0.618033988749895) % 1,
  }));
  const texts = [...queries.values()].slice(0, 300);
  const [smallFolder, largeFolder] = [join(work, 'small'), join(work, 'large')];
  const [small, large] = [await Collection.open(smallFolder), await Collection.open(largeFolder)];
  await small.add(documents.slice(0, 500));

  await large.add(documents.slice(0, 500));
  await large.search('warm up');
  let adding = true;
  const added = large.add(documents).finally(() => {
    adding = false;
  });
  const waits: number[] = [];
  // The pause is timed too, since a blocked event loop would make it late.
  while (adding)
    waits.push((await timed(() => setTimeout(20).then(() => large.search(texts[waits.length % texts.length])))) - 20);
  await added;
  printTable(`${waits.length} searches during a bulk add in the same process, ms`, [
    ['p50', 'p99', 'longest'],
    [0.5, 0.99, 1].map((share) => percentile(waits, share).toFixed(1)),
  ]);

  await measureFilters(large, largeFolder, documents, texts);
  printTable(`${UPSERTS} upserts of one changed document, ms`, [
    ['documents', 'median', 'mean', 'graph file rewritten'],
    await measureUpserts(small, smallFolder, documents.slice(0, 500)),
    await measureUpserts(large, largeFolder, documents),
  ]);
  await Promise.all([small.close(), large.close()]);
}
