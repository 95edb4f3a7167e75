import { hashOf } from '../index/documents.js';
import { makeEntries } from '../src/collection/entries.js';
import { Schema } from '../src/collection/schema.js';
import { DEFAULT_SETTINGS, type Encoding } from '../src/collection/settings.js';
import { statisticsOf, takeSnapshot } from '../src/collection/statistics.js';
import { Towers } from '../src/collection/towers.js';
import type { Document } from '../src/index.js';
import { timed } from './report.js';

/**
 * The milliseconds that `index` spends on encoding these documents: words, weights, pieces and the network, with
 * the workers' start and an empty cache of pieces. Loading the model and taking the snapshot are not part of it.
 */
export async function timeEncoding(documents: Document[], passages: number | 'all'): Promise<number> {
  const schema = new Schema({ ...DEFAULT_SETTINGS, passages });
  const rows = documents
    .map((document) => JSON.stringify(document))
    .map((body, i) => ({ id: String(i), body, hash: hashOf(body) }));
  const towers = new Towers('benchmark');
  const tower = await towers.get(schema.settings);
  const snapshot = await takeSnapshot(rows, schema, tower.checkpoint);
  const statistics = statisticsOf(schema.settings.encoding as Encoding, snapshot.connection);
  const time = await timed(async () => {
    for await (const _ of makeEntries(rows, schema, {
      clicksOf: () => undefined,
      encoder: async () => ({ tower, statistics }),
    }));
  });
  snapshot.close();
  await towers.close();
  return time;
}
