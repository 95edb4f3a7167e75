import { createWriteStream, existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { bytesOf } from '../../index/arrays.js';
import { storedDocuments } from '../../index/documents.js';
import { IndexReader } from '../../index/reader.js';
import { using } from '../../src/cli/shared.js';
import { readDocuments } from '../../src/index.js';
import type { Dataset } from '../dataset.js';
import { pooledDocuments } from '../texts.js';
import type { Contest } from './contest.js';
import { compareEncoding } from './encoding.js';
import { compareIndexing } from './indexing.js';
import { installPeers, Peer } from './peer.js';
import { compareHybrid, compareKeyword, compareStart, compareThroughput } from './queries.js';
import { compareTraining } from './steps.js';

/** Without the `indexing` part, the peer is given our vector of each document's first passage. */
async function provideIndexes({ corpus, ours, theirs, pooled }: Contest): Promise<void> {
  if (!existsSync(ours)) await using(ours, { create: true }, (collection) => collection.add(readDocuments(corpus)));
  if (existsSync(theirs)) return;
  const vectors = `${theirs}.f32`;
  await IndexReader.once(ours, (view) => {
    const table = view.vectorTable();
    const firsts = storedDocuments(view.store).map(({ key }) => bytesOf(table.vector(table.firstLabel(key))));
    return pipeline(firsts, createWriteStream(vectors));
  });
  using peer = new Peer();
  await peer.ask({ task: 'index', corpus: pooled, folder: theirs, vectors, tokens: 0, batch: 0 });
  await rm(vectors);
}

const indexed = (compare: (contest: Contest) => Promise<void>) => (contest: Contest) =>
  provideIndexes(contest).then(() => compare(contest));

export const PARTS = {
  encoding: compareEncoding,
  indexing: compareIndexing,
  hybrid: indexed(compareHybrid),
  keyword: indexed(compareKeyword),
  throughput: indexed(compareThroughput),
  start: indexed(compareStart),
  training: compareTraining,
};

export interface SpeedOptions extends Pick<Contest, 'python' | 'rounds'> {
  parts: (keyof typeof PARTS)[];
  work: string;
}

/** Times each part beside its peers. */
export async function measureSpeed(dataset: Dataset, { parts, work, ...options }: SpeedOptions): Promise<void> {
  installPeers();
  const [ours, theirs, pooled] = ['bison', 'lancedb', 'pooled.jsonl'].map((name) =>
    join(work, `${dataset.name}-${name}`),
  );
  async function* lines() {
    for await (const document of pooledDocuments(dataset.corpus)) yield `${JSON.stringify(document)}\n`;
  }
  await pipeline(lines, createWriteStream(pooled));
  for (const part of parts) await PARTS[part]({ ...dataset, ...options, ours, theirs, pooled });
}
