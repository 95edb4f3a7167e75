import { IndexReader } from '../index/reader.js';
import type { Encoding, Settings } from '../src/collection/settings.js';
import { statisticsOf } from '../src/collection/statistics.js';
import { Towers } from '../src/collection/towers.js';
import type { Collection, Filter, Mode } from '../src/index.js';
import { mean } from '../src/metrics/arithmetic.js';
import { queryWeights } from '../src/text/weights.js';
import { analyzerFor } from '../src/text/words.js';
import { median, printTable, timeEach } from './report.js';

const MODES = ['hybrid', 'semantic', 'keyword'] as const;
const TOPICS = 10;
const ROUNDING = 1e-6;

/** `lot` has nothing to do with the text; `topic` follows it closely, as a shop's categories do. */
type Labelled = { id: string; text: string; lot: number; topic: number };

/** A kind of filter. `topic` is that of the query's best document. */
interface Case {
  name: string;
  filter(topic: number): Filter | undefined;
  passes(document: Labelled, topic: number): boolean;
}

const other = (topic: number) => (topic + 1) % TOPICS;
const CASES: Case[] = [
  { name: 'none', filter: () => undefined, passes: () => true },
  ...[0.001, 0.01, 0.1, 0.2, 0.5, 0.9].map(
    (share): Case => ({
      name: 'unrelated to the text',
      filter: () => ({ lot: { lt: share } }),
      passes: ({ lot }) => lot < share,
    }),
  ),
  {
    name: 'unrelated, and never the same twice',
    filter: () => ({ lot: { lt: 0.1, gt: -Math.random() } }),
    passes: ({ lot }) => lot < 0.1,
  },
  { name: "the query's topic", filter: (topic) => ({ topic }), passes: (document, topic) => document.topic === topic },
  {
    name: 'another topic',
    filter: (topic) => ({ topic: other(topic) }),
    passes: (document, topic) => document.topic === other(topic),
  },
  {
    name: "all but the query's topic",
    filter: (topic) => ({ topic: { ne: topic } }),
    passes: (document, topic) => document.topic !== topic,
  },
];

/** Every document's cosine with each text, by id, from an exact scan of the index's own vectors. */
async function exactCosines(folder: string, texts: string[], ids: string[]): Promise<Float32Array[]> {
  const reader = new IndexReader<Settings>(folder);
  const towers = new Towers(folder);
  const cosines = await reader.read(async (view) => {
    const { settings } = view.manifest;
    const tower = await towers.get(settings);
    const statistics = statisticsOf(settings.encoding as Encoding, view.store);
    const features = texts.map((text) => {
      const tokens = analyzerFor(settings.language).words(text);
      return tower.featurizer.query({ text, tokens }, queryWeights(tokens, statistics))[0];
    });
    const docs = ids.map((id) => view.store.sql('SELECT doc FROM documents WHERE id = ?').pluck().get(id) as number);
    return (await tower.encode(features)).map((vector) =>
      Float32Array.from(docs, (doc) => view.vectorTable().score(vector, doc)),
    );
  });
  await Promise.all([reader.close(), towers.close()]);
  return cosines;
}

const largestAt = (values: ArrayLike<number>) =>
  Array.from(values).reduce((best, value, i) => (value > values[best] ? i : best), 0);

/** Replaces the collection's documents by labelled ones, then times each kind of filter and measures its recall. */
export async function measureFilters(
  collection: Collection,
  folder: string,
  plain: { id: string; text: string }[],
  queries: string[],
): Promise<void> {
  const ids = plain.map(({ id }) => id);
  const seeds = Array.from({ length: TOPICS }, (_, i) => plain[Math.floor((i * plain.length) / TOPICS)].text);
  const toSeeds = await exactCosines(folder, seeds, ids);
  // Multiples of the golden ratio are evenly spread.
  const documents = plain.map((document, i) => ({
    ...document,
    lot: (i * 0.618033988749895) % 1,
    topic: largestAt(toSeeds.map((cosines) => cosines[i])),
  }));
  await collection.add(documents);
  await collection.refresh();
  const cosines = await exactCosines(folder, queries, ids);
  const trials = queries.map((query, q) => ({
    query,
    exact: cosines[q],
    topic: documents[largestAt(cosines[q])].topic,
  }));

  const rows: string[][] = [];
  let unfiltered: number[] | undefined;
  for (const { name, filter, passes } of CASES) {
    const search = (mode: Mode) => (trial: (typeof trials)[number]) =>
      collection.search(trial.query, { mode, filter: filter(trial.topic) });
    const [shares, recalls]: number[][] = [[], []];
    for (const trial of trials) {
      const eligible = trial.exact
        .filter((_, i) => passes(documents[i], trial.topic))
        .sort()
        .reverse();
      const { hits } = await search('semantic')(trial);
      shares.push(eligible.length / documents.length);
      recalls.push(
        hits.filter(({ score }) => score >= eligible[hits.length - 1] - ROUNDING).length /
          Math.min(10, eligible.length),
      );
    }
    const times: number[][] = [];
    for (const mode of MODES) {
      await timeEach(trials, search(mode));
      times.push(await timeEach(trials, search(mode)));
    }
    unfiltered ??= times.map(mean);
    const cells = times.map(
      (each, m) =>
        `${median(each).toFixed(2)} / ${mean(each).toFixed(2)} (${(mean(each) / (unfiltered as number[])[m]).toFixed(1)}x)`,
    );
    rows.push([name, `${(100 * mean(shares)).toFixed(1)}%`, mean(recalls).toFixed(4), ...cells]);
  }
  printTable(`Filters on ${documents.length} documents, ${queries.length} queries: median / mean ms`, [
    ['filter', 'eligible', 'recall@10', ...MODES],
    ...rows,
  ]);
}
