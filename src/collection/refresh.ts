import { BisonError, quote } from '../../index/errors.js';
import { Store } from '../../index/store.js';
import type { IndexView } from '../../index/view.js';
import { downloadOptions, type TaskOptions } from '../task.js';
import { clicksIn } from './clicks.js';
import { Encoded } from './encoded.js';
import { type Rebuild, rebuild } from './rebuild.js';
import { Schema } from './schema.js';
import { type Encoding, restarted, type Settings, withoutTowers } from './settings.js';
import { statisticsOf, takeSnapshot } from './statistics.js';
import { copyDocuments, switchOver } from './switch.js';
import type { Workspace } from './workspace.js';

function settingsFor(view: IndexView<Settings>, { fields = [] }: Partial<Settings>): Settings {
  const absent = fields.find(([name]) => !view.columns.known(name));
  if (absent && view.live.size > 0) {
    throw new BisonError('BAD_OPTION', `fields: no document has had a field ${quote(absent[0])}. Check its spelling.`);
  }
  return view.manifest.settings;
}

/**
 * Takes a new snapshot and encodes every document again, with any changed settings. The encoding holds no lock;
 * documents written meanwhile are encoded at the switch.
 */
export async function refresh(workspace: Workspace, changes: Partial<Settings>, task: TaskOptions): Promise<void> {
  const { signal } = task;
  const before = await workspace.reader.read((view) => settingsFor(view, changes));
  const wanted = restarted(before, changes);
  const base = wanted.model === 'none' ? undefined : await workspace.towers.base(wanted, downloadOptions(task));
  const sameModel = base?.checkpoint.fingerprint === before.encoding?.fingerprint;
  const schema = new Schema(sameModel ? wanted : withoutTowers(wanted));
  const finish = (plan: Omit<Rebuild, 'schema'>) =>
    switchOver(workspace, before, signal, (writer) => rebuild(writer, { ...plan, schema, signal }));
  if (!base) return finish({ dimension: 0 });

  const tower = await workspace.towers.get(schema.settings);
  schema.register(tower.checkpoint.fields, 'refresh');
  using store = new Store(workspace.folder);
  using encoded = new Encoded();
  await copyDocuments(store, signal, async (copy) => {
    using snapshot = await takeSnapshot(copy.changed(), schema, base.checkpoint, signal);
    const statistics = statisticsOf(schema.settings.encoding as Encoding, snapshot.connection);
    const options = { encoder: async () => ({ tower, statistics }) };
    const clicksOf = clicksIn(store, schema.settings.learned);
    await encoded.fill(copy.changed(), schema, { ...options, ...task, clicksOf, total: copy.size });
    await finish({ ...options, known: encoded.known, snapshot, dimension: tower.checkpoint.architecture.hidden });
  });
}
