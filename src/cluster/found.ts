import type { Staging } from '../../index/staging.js';
import { lexiconIn } from '../collection/lexicon.js';
import { Schema } from '../collection/schema.js';
import type { Survey } from '../collection/stage.js';
import { takeSnapshot } from '../collection/statistics.js';
import { downloadOptions, type TaskOptions } from '../task.js';
import { layoutOf } from './layout.js';
import type { Link } from './link.js';
import { RemoteIndex } from './remote.js';
import type { Attached } from './searcher.js';
import { dropStatistics, statisticsKey, storeStatistics } from './statistics.js';

/** So many documents tell how rare a word is as well as all of them would. */
const SAMPLE = 1_000_000;

/**
 * Makes the index for a first `add`, with a snapshot of that input. Of machines that start together, one wins the name,
 * and all then encode against its snapshot.
 */
export async function found(link: Link, staging: Staging, survey: Survey, task: TaskOptions): Promise<Attached> {
  const { cluster, name } = link;
  const schema = new Schema(link.wanted);
  const { settings } = schema;
  const tower = settings.model === 'none' ? undefined : await link.towers.get(settings, downloadOptions(task));
  schema.register(new Set([...(tower?.checkpoint.fields ?? []), ...survey.searched]), 'add');
  const stride = Math.ceil(staging.size / SAMPLE);
  const sample = Iterator.from(staging.changed()).filter((_, i) => i % stride === 0);
  using snapshot = await takeSnapshot(sample, schema, tower?.checkpoint ?? { fingerprint: '' }, task.signal);
  const lexicon = tower && lexiconIn(snapshot.connection, settings);
  const made = {
    settings: { ...settings, encoding: tower && settings.encoding },
    dimension: tower?.checkpoint.architecture.hidden ?? 0,
  };
  const layout = {
    ...layoutOf(name, made, (field) => snapshot.averageLength(field)),
    statistics: lexicon && statisticsKey(lexicon),
  };
  if (lexicon) await storeStatistics(cluster, name, lexicon);
  await RemoteIndex.create(cluster, layout, { named: true });
  const attached = await link.attach({ fresh: true });
  if (!attached) throw cluster.failure(`an export to ${name} was begun and not finished`, 'Finish it first');
  if (attached.remote.layout.statistics !== layout.statistics) await dropStatistics(cluster, layout);
  return attached;
}
