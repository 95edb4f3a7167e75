import { pagesOf } from '../../index/arrays.js';
import { storedHash } from '../../index/documents.js';
import { BisonError } from '../../index/errors.js';
import { type Scope, scopeOf } from '../../index/ranking.js';
import { checkRemoval } from '../collection/add.js';
import type { OnBadRow } from '../formats/source.js';
import { counting, type TaskOptions } from '../task.js';
import type { Operation } from './bulk.js';
import type { Cluster } from './cluster.js';
import { exportedStamp, fullRecordOf } from './records.js';
import { describe, RemoteIndex, writeAlias } from './remote.js';
import type { Source } from './source.js';
import { dropStatistics, storeStatistics } from './statistics.js';

export interface ExportResult {
  /** The index that the name now stands for, or the folder that was written. */
  to: string;
  sent: number;
  /** Documents that the cluster already had as they are. */
  unchanged: number;
  removed: number;
}

export interface PublishOptions extends TaskOptions {
  force?: boolean;
  onBadRow?: OnBadRow;
}

const EXPORTED = { exists: { field: 'exported' } };

/** Refuses to replace an index that has documents which only the cluster has. */
async function checkReplacement(current: RemoteIndex, place: string): Promise<void> {
  await current.refresh();
  const direct = await current.count({ bool: { must_not: EXPORTED } });
  if (direct === 0) return;
  throw new BisonError(
    'SYNC_REFUSED',
    `${place}: this export needs a new index, which would lack the ${direct} documents that were added to the cluster directly. Export under another name, or pass the force option (--force).`,
  );
}

/** The ids that exports have sent to an index and that the collection no longer has, and how many they sent in all. */
async function goneFrom(index: RemoteIndex, { view }: Source): Promise<{ gone: string[]; stored: number }> {
  const found = { gone: [] as string[], stored: 0 };
  for await (const id of index.ids(EXPORTED)) {
    found.stored++;
    if (!storedHash(view.store, id)) found.gone.push(id);
  }
  return found;
}

/** Marks, by number, the documents that the index lacks or has in another form. */
async function changedIn(target: RemoteIndex, source: Source, signal?: AbortSignal): Promise<Scope> {
  const changed = new Uint8Array(source.view.manifest.nextDoc);
  for (const page of pagesOf(source.rows())) {
    signal?.throwIfAborted();
    const stamps = await target.stamps(page.map(({ id }) => id));
    for (const [i, { key, id, hash }] of page.entries()) {
      const stamp = stamps[i];
      if (stamp?.hash !== hash.toString('base64') || stamp.exported !== exportedStamp(source.clicksOf(id)))
        changed[key] = 1;
    }
  }
  return scopeOf(changed);
}

/** Moves the name in one step, and then removes the indexes that it has had, or was to have. */
async function switchTo(target: RemoteIndex, current: RemoteIndex | undefined): Promise<void> {
  const { cluster, index, layout } = target;
  const alias = layout.name;
  if (current?.index !== index) {
    const actions = [
      ...(current ? [{ remove: { index: current.index, alias, must_exist: false } }] : []),
      { add: { index, alias, is_write_index: true } },
    ];
    await cluster.request({ method: 'POST', path: '/_aliases', body: { actions } });
  }
  for (const other of (await describe(cluster, `${alias}-*`)).map((found) => new RemoteIndex(cluster, found))) {
    if (other.layout?.name !== alias || other.index === index) continue;
    // Someone who has given an old index an alias of their own means to keep it.
    if (other.aliases.some((name) => name !== writeAlias(other.index))) continue;
    await cluster.request({ method: 'DELETE', path: `/${other.index}`, instead: { index_not_found_exception: {} } });
    if (other.layout.statistics !== layout.statistics) await dropStatistics(cluster, other.layout);
  }
}

/**
 * Brings a cluster up to date with a collection. An index's name is a hash of how its records are made. So an export
 * finds the one that it, or an interrupted one, has already filled, and a new model gets a new one.
 */
export async function publish(cluster: Cluster, source: Source, options: PublishOptions): Promise<ExportResult> {
  const { signal, force } = options;
  const { layout, lexicon, schema, view } = source;
  const { documents } = view.manifest;
  const place = `${cluster.place}/${layout.name}`;
  if (layout.dimension === 0 && layout.settings.model !== 'none') {
    throw new BisonError(
      'BAD_OPTION',
      `${view.store.folder}: it is empty, and so has no statistics to encode against. Fill it first, or index straight into the cluster with "index --url".`,
    );
  }
  const current = await RemoteIndex.find(cluster, layout.name);
  const shards = cluster.options.shards ?? current?.shards;
  const replaced = current?.isFor(layout, shards) ? undefined : current;
  // An export that was killed at the moment of its switch may have left the index blocked.
  await current?.blockWrites(false);
  if (replaced && !force) await checkReplacement(replaced, place);
  const lost = current && (await goneFrom(current, source));
  if (lost) checkRemoval(place, lost.gone.length, lost.stored, force);

  if (lexicon && current?.layout.statistics !== layout.statistics) await storeStatistics(cluster, layout.name, lexicon);
  const target = (await RemoteIndex.create(cluster, layout, { shards })) as RemoteIndex;
  const { gone } = lost && !replaced ? lost : await goneFrom(target, source);
  const changed = await changedIn(target, source, signal);

  async function* operations(): AsyncGenerator<Operation> {
    function* rows() {
      for (const row of source.rows()) if (changed.mask[row.key]) yield row;
    }
    for await (const entry of source.entries(rows(), signal)) {
      yield { id: entry.id, record: fullRecordOf(entry, schema, target.layout, { clicks: source.clicksOf(entry.id) }) };
    }
    for (const id of gone) yield { id };
  }
  await target.notePaths(source.paths());
  const onDone = counting('exporting', changed.size + gone.length, options);
  const refused = await target.write(operations(), { signal, onDone, onBadRow: options.onBadRow });
  const whole = await target.count(EXPORTED);
  if (whole < documents - refused.length || whole > documents)
    throw cluster.failure(
      `${target.index} has ${whole} of ${documents} documents`,
      'Run one export at a time, and try again',
    );

  await target.putMapping({ _meta: { bison: { ...target.layout, settings: layout.settings } } });
  try {
    // Or a write that came after the check would be acknowledged, and then lost with the old index.
    await replaced?.blockWrites(true);
    if (replaced && !force) await checkReplacement(replaced, place);
    await switchTo(target, current);
  } finally {
    await replaced?.blockWrites(false);
  }
  return {
    to: target.index,
    sent: changed.size - refused.length,
    unchanged: documents - changed.size,
    removed: (lost?.gone ?? gone).length,
  };
}
