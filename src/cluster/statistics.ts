import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { BisonError } from '../../index/errors.js';
import { type Lexicon, statisticsIn } from '../collection/lexicon.js';
import type { Statistics } from '../text/weights.js';
import type { Cluster } from './cluster.js';
import type { Layout } from './layout.js';

/*
 * The snapshot that an index's vectors were made against is too large for its mapping. It lies in a small index of its
 * own, under its hash, so every machine weighs words alike without being given a file.
 */

const indexFor = (name: string) => `${name}-statistics`;

export const statisticsKey = (lexicon: Lexicon) => hash('sha256', JSON.stringify(lexicon)).slice(0, 32);

export async function storeStatistics(cluster: Cluster, name: string, lexicon: Lexicon): Promise<void> {
  await cluster.request({
    method: 'PUT',
    path: `/${indexFor(name)}`,
    body: {
      settings: { number_of_shards: 1, auto_expand_replicas: `0-${Math.max(1, cluster.options.replicas ?? 1)}` },
      mappings: { enabled: false },
    },
    instead: { resource_already_exists_exception: {} },
  });
  const packed = (await promisify(gzip)(JSON.stringify(lexicon))).toString('base64');
  await cluster.request({ method: 'PUT', path: `/${indexFor(name)}/_doc/${statisticsKey(lexicon)}`, body: { packed } });
}

export async function fetchStatistics(cluster: Cluster, { name, statistics }: Layout): Promise<Statistics> {
  const [{ packed = '' } = {}] = await cluster.fetch<{ packed: string }>(
    indexFor(name),
    [statistics as string],
    ['packed'],
  );
  if (packed) return statisticsIn(JSON.parse((await promisify(gunzip)(Buffer.from(packed, 'base64'))).toString()));
  throw new BisonError(
    'INDEX_DAMAGED',
    `${cluster.place}/${indexFor(name)}: the word statistics of ${name} are missing. Restore that index, or export again.`,
  );
}

export async function dropStatistics(cluster: Cluster, { name, statistics }: Layout): Promise<void> {
  if (statistics)
    await cluster.request({
      method: 'POST',
      path: `/${indexFor(name)}/_bulk`,
      bulkBody: `{"delete":{"_id":"${statistics}"}}\n`,
    });
}
