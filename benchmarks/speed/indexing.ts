import { rm } from 'node:fs/promises';
import { using } from '../../src/cli/shared.js';
import { evaluate, type Run, readDocuments } from '../../src/index.js';
import { printTable, timed } from '../report.js';
import { type Contest, quickest } from './contest.js';
import { sampleOf } from './encoding.js';
import { Peer } from './peer.js';

/** The length of our passages, and the model's own limit. */
const TOKENS = [128, 256];
/** Fusing more hits is slower, and may rank better. */
const DEPTHS = [10, 100];

/** From a file to a searchable index, loading the model included, with the nDCG@10 that each index then has. */
export async function compareIndexing({ name, corpus, pooled, queries, qrels, ours, theirs }: Contest): Promise<void> {
  const ndcg = (run: Run) => (qrels ? evaluate(qrels, run).metrics['ndcg@10'] : Number.NaN);
  const rows: [string, number, number][] = [];
  const index = async (folder: string, passages: 1 | 'all') => {
    await rm(folder, { recursive: true, force: true });
    const time = await timed(() =>
      using(folder, { create: true, passages }, (collection) => collection.add(readDocuments(corpus))),
    );
    return using(folder, {}, async (collection) => {
      rows.push([
        `bison-search, passages ${passages}`,
        time,
        ndcg(new Map(await Array.fromAsync(collection.run(queries)))),
      ]);
      return collection.info();
    });
  };
  const { passages, documents } = await index(ours, 'all');
  if (passages > documents) await index(`${ours}-short`, 1);

  using peer = new Peer();
  const texts = await sampleOf(corpus, 10_000);
  const batch = await quickest([1, 4, 16, 64], (batch) =>
    peer.time({ task: 'encode', texts, tokens: TOKENS[0], batch }),
  );
  for (const tokens of TOKENS.slice(0, passages > documents ? 2 : 1)) {
    const time = await peer.time({ task: 'index', corpus: pooled, folder: theirs, tokens, batch });
    const scores: number[] = [];
    for (const depth of DEPTHS) {
      const { hits = [] } = await peer.ask({
        task: 'hybrid',
        folder: theirs,
        queries: [...queries.values()],
        threads: 1,
        depth,
      });
      scores.push(
        ndcg(new Map(queries.keys().map((id, i) => [id, new Map(hits[i].map((hit, rank) => [hit, -rank]))]))),
      );
    }
    rows.push([`Transformers.js q8 + LanceDB, ${tokens} tokens, its better depth`, time, Math.max(...scores)]);
  }
  printTable(`${name}: from a file to an index of ${documents} documents, one run`, [
    ['', 'seconds', 'nDCG@10'],
    ...rows.map(([system, time, score]) => [system, (time / 1000).toFixed(1), score.toFixed(4)]),
  ]);
}
