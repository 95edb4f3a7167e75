import { BisonError, storageError } from '../../index/errors.js';
import type { IndexWriter } from '../../index/writer.js';
import { rebuild } from './rebuild.js';
import { Schema } from './schema.js';
import type { Settings } from './settings.js';
import type { Workspace } from './workspace.js';

/** How long a chore that found no room on the disk is left alone, so that each write does not pay for failing at it. */
const RETRY_MS = 600_000;

async function reclaim(workspace: Workspace, writer: IndexWriter<Settings>, signal?: AbortSignal): Promise<void> {
  if (!writer.wasteful) return;
  const { settings, dimension } = writer.manifest;
  const table = dimension > 0 ? await workspace.reader.read((view) => view.vectorTable()) : undefined;
  await rebuild(writer, { schema: new Schema(settings), dimension, known: ({ key }) => table?.packed(key), signal });
}

/**
 * The chores that follow a write, each done only when it is due. The write itself is safe by now, so neither an abort
 * nor a full disk may make it look lost: a later write does what is left. After a `bulk` write the graph is saved
 * however little it lacks.
 */
export async function tidy(
  workspace: Workspace,
  writer: IndexWriter<Settings>,
  { signal, bulk }: { signal?: AbortSignal; bulk?: boolean } = {},
): Promise<void> {
  const chores = {
    reclaim: () => reclaim(workspace, writer, signal),
    merge: () => writer.mergeSegments(signal),
    graph: () => writer.checkpointGraph(bulk ? 0 : writer.toleratedLag, signal),
  };
  for (const [name, chore] of Object.entries(chores)) {
    if (Date.now() < (workspace.postponed.get(name) ?? 0)) continue;
    try {
      await chore();
    } catch (error) {
      if (signal?.aborted) return;
      const failure = storageError(workspace.folder, error);
      if (!(failure instanceof BisonError && failure.code === 'STORAGE_FAILED')) throw error;
      workspace.postponed.set(name, Date.now() + RETRY_MS);
      process.emitWarning(failure);
    }
  }
}
