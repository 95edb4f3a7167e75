import { pagesOf } from '../../index/arrays.js';
import { storedById } from '../../index/documents.js';
import { BisonError } from '../../index/errors.js';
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

/** Refuses to lose what only the cluster has, or most of what it has. */
async function checkReplacement(current: RemoteIndex, documents: number, place: string, force?: boolean) {
  await current.refresh();
  const [all, exported] = [await current.count(), await current.count(EXPORTED)];
  if (all > exported && !force) {
    throw new BisonError(
      'SYNC_REFUSED',
      `${place}: this export needs a new index, which would lack the ${all - exported} documents that were added to the cluster directly. Export under another name, or pass the force option (--force).`,
    );
  }
  checkRemoval(place, all - documents, all, force);
}

/** The numbers of the documents that the index lacks, or has in another form. */
async function changedIn(target: RemoteIndex, source: Source, signal?: AbortSignal): Promise<Set<number>> {
  const changed = new Set<number>();
  for (const page of pagesOf(source.rows())) {
    signal?.throwIfAborted();
    const stamps = await target.stamps(page.map(({ id }) => id));
    for (const [i, { key, id, hash }] of page.entries()) {
      const stamp = stamps[i];
      if (stamp?.hash !== hash.toString('base64') || stamp.exported !== exportedStamp(source.clicksOf(id)))
        changed.add(key);
    }
  }
  return changed;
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
  const current = await RemoteIndex.find(cluster, layout.name);
  const shards = cluster.options.shards ?? current?.shards;
  if (current && !current.isFor(layout, shards)) await checkReplacement(current, documents, place, force);
  if (lexicon) await storeStatistics(cluster, layout.name, lexicon);
  const target = (await RemoteIndex.create(cluster, layout, { shards })) as RemoteIndex;

  const gone: string[] = [];
  let stored = 0;
  for await (const id of target.ids(EXPORTED)) {
    stored++;
    if (!storedById(view.store, id)) gone.push(id);
  }
  if (target.index === current?.index) checkRemoval(place, gone.length, stored, force);
  const changed = await changedIn(target, source, signal);

  async function* operations(): AsyncGenerator<Operation> {
    function* rows() {
      for (const row of source.rows()) if (changed.has(row.key)) yield row;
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
  await switchTo(target, current);
  return {
    to: target.index,
    sent: changed.size - refused.length,
    unchanged: documents - changed.size,
    removed: gone.length,
  };
}
