import { resolve } from 'node:path';
import { z } from 'zod';
import { BisonError, storageError } from '../../index/errors.js';
import { IndexReader } from '../../index/reader.js';
import type { Settings } from '../collection/settings.js';
import type { OnBadRow } from '../formats/source.js';
import { callback, parseOptions } from '../options.js';
import { type TaskOptions, taskOptions } from '../task.js';
import type { ClusterAddress } from './client.js';
import { Cluster, type ClusterOptions, clusterOptions } from './cluster.js';
import { ENGINES, type Engine, writeFiles } from './files.js';
import { type ExportResult, publish } from './publish.js';
import { checkName } from './remote.js';
import { Source } from './source.js';

export interface ExportOptions extends ClusterOptions, TaskOptions {
  to: Engine;
  /** What the index is to be called. */
  name: string;
  /** An OpenSearch cluster to send it to. */
  url?: ClusterAddress;
  /** Or a new folder, for files that you load yourself. */
  out?: string;
  /** Let the export remove more than half of what the cluster has, or documents that were added there directly. */
  force?: boolean;
  /** Called for a document that the cluster refuses, which is then left out. By default the export fails, after the rest. */
  onBadRow?: OnBadRow;
}

const exportOptions = clusterOptions.extend(taskOptions.shape).extend({
  to: z.enum(ENGINES),
  name: z.string(),
  url: z.unknown().optional(),
  out: z.string().min(1).optional(),
  force: z.boolean().optional(),
  onBadRow: callback,
});

/** Exports one commit of the collection in a folder. Its searches and writes go on meanwhile. */
export async function exportIndex(folder: string, options: ExportOptions): Promise<ExportResult> {
  const { to, name, out, retryFor, shards, replicas } = parseOptions('export', exportOptions, options);
  const { url } = options;
  checkName(name);
  if ((url === undefined) === (out === undefined))
    throw new BisonError('BAD_OPTION', 'export: it goes to a cluster or to a folder. Give either --url or --out.');
  if (url !== undefined && to !== 'opensearch')
    throw new BisonError(
      'BAD_OPTION',
      `export: only OpenSearch is written to directly. Give --out, and load the files into ${to}.`,
    );

  return IndexReader.once<Settings, ExportResult>(resolve(folder), async (view) => {
    const source = new Source(view, name);
    if (url === undefined) return writeFiles(to, source, out as string, options);
    const cluster = await Cluster.connect(url, { retryFor, shards, replicas });
    return publish(cluster, source, options).finally(() => cluster.close());
  }).catch((error) => {
    throw storageError(folder, error);
  });
}
