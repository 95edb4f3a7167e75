import { scratchDatabase } from '../../index/connection.js';
import { hashOf, storedDocuments } from '../../index/documents.js';
import { BisonError, quote } from '../../index/errors.js';
import { overdue, pause } from '../../index/pace.js';
import type { SnapshotBuilder } from '../../index/snapshot.js';
import { Staging } from '../../index/staging.js';
import { Store } from '../../index/store.js';
import type { IndexView } from '../../index/view.js';
import type { FieldText } from '../text/fields.js';
import { makeEntries } from './entries.js';
import { type Rebuild, rebuild } from './rebuild.js';
import { Schema } from './schema.js';
import { type Encoding, restarted, type Settings } from './settings.js';
import { statisticsOf, takeSnapshot } from './statistics.js';
import { tidy } from './tidy.js';
import { downloadOptions, type TaskOptions, type Workspace } from './workspace.js';

/** What the user has chosen, as opposed to what writes have added since. */
const chosen = (settings: Settings) => JSON.stringify(restarted(settings, {}));

/** A document keeps its new vectors through any change that leaves its text alone. */
const textHash = (fields: FieldText[]) => hashOf(JSON.stringify(fields.map(({ field, text }) => [field, text])));

function settingsFor(view: IndexView<Settings>, { fields = [] }: Partial<Settings>): Settings {
  const absent = fields.find(([name]) => !view.columns.known(name));
  if (absent && view.live.size > 0) {
    throw new BisonError('BAD_OPTION', `fields: no document has had a field ${quote(absent[0])}. Check its spelling.`);
  }
  return view.manifest.settings;
}

/**
 * Copies one commit's documents, so that encoding them neither chases later writes nor keeps the log from being
 * emptied.
 */
async function copyDocuments(folder: string, copy: Staging, signal?: AbortSignal): Promise<void> {
  const source = new Store(folder);
  try {
    source.sql('BEGIN').run();
    for (const row of storedDocuments(source)) {
      copy.add(row, '');
      if (overdue()) await pause(signal);
    }
  } finally {
    source.close();
  }
}

/**
 * Takes a new snapshot and encodes every document again, with any changed settings. The encoding holds no lock;
 * documents written meanwhile are encoded at the switch.
 */
export async function refresh(workspace: Workspace, changes: Partial<Settings>, task: TaskOptions): Promise<void> {
  const { signal, onProgress } = task;
  const settings = await workspace.reader.read((view) => settingsFor(view, changes));
  const schema = new Schema(restarted(settings, changes));
  // Hours of encoding may be at stake, so the switch waits for another writer however long it takes.
  const switchOver = (plan: Omit<Rebuild, 'schema'>) =>
    workspace.write({ signal, timeout: Number.POSITIVE_INFINITY }, async (writer) => {
      if (chosen(writer.manifest.settings) !== chosen(settings)) {
        throw new BisonError(
          'SETTINGS_CONFLICT',
          `${workspace.folder}: another refresh has changed its settings meanwhile. Run this one again.`,
        );
      }
      await rebuild(writer, { ...plan, schema, signal });
      await tidy(workspace, writer, { signal, bulk: true });
    });
  if (schema.settings.model === 'none') return switchOver({ dimension: 0 });

  const tower = await workspace.towers.get(schema.settings, downloadOptions(task));
  const copy = new Staging();
  const encoded = scratchDatabase('CREATE TABLE encoded (hash BLOB PRIMARY KEY, vectors BLOB)');
  let snapshot: SnapshotBuilder | undefined;
  try {
    await copyDocuments(workspace.folder, copy, signal);
    snapshot = await takeSnapshot(copy.changed(), schema, tower.checkpoint, signal);
    const statistics = statisticsOf(schema.settings.encoding as Encoding, snapshot.connection);
    const options = { encoder: async () => ({ tower, statistics }), threads: workspace.options.threads, signal };
    let done = 0;
    onProgress?.({ stage: 'encoding', done, total: copy.size });
    for await (const entries of makeEntries(copy.changed(), schema, options)) {
      for (const { fields, vectors } of entries) {
        encoded.sql('INSERT OR IGNORE INTO encoded VALUES (?, ?)').run(textHash(fields), vectors);
      }
      done += entries.length;
      onProgress?.({ stage: 'encoding', done, total: copy.size });
    }
    const known = (_: unknown, fields: FieldText[]) =>
      encoded.sql('SELECT vectors FROM encoded WHERE hash = ?').pluck().get(textHash(fields)) as Buffer | undefined;
    await switchOver({ ...options, known, snapshot, dimension: tower.checkpoint.architecture.hidden });
  } finally {
    snapshot?.close();
    encoded.close();
    copy.close();
  }
}
