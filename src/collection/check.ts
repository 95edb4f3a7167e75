import { checkCommit } from '../../index/check.js';
import { IndexReader } from '../../index/reader.js';
import { hasGraph } from '../../index/vectors/vector-index.js';
import type { IndexView } from '../../index/view.js';
import { clicksIn, clickTokens } from './clicks.js';
import { Schema } from './schema.js';
import { type Settings, trainedTowers } from './settings.js';
import { openTrained } from './trained.js';
import type { Workspace } from './workspace.js';

export interface CheckResult {
  documents: number;
  passages: number;
  /** A small collection, or one without a model, has no graph; nor has any without hnswlib-node. */
  graph: 'ok' | 'rebuilt' | 'none';
}

/** Verifies a commit against what its documents give when they are analysed again. */
export async function checkView(view: IndexView<Settings>, signal?: AbortSignal): Promise<void> {
  for (const tower of trainedTowers(view.manifest.settings)) await openTrained(view.store.folder, tower);
  const schema = new Schema(view.manifest.settings);
  const clicksOf = clicksIn(view.store, view.manifest.settings.learned);
  const derive = (id: string, body: string) => {
    const document = JSON.parse(body);
    const clicks = clicksOf(id);
    return {
      fields: schema.analyze(document),
      identifiers: schema.identifiers(id, document),
      clicks: clicks && clickTokens(clicks, schema),
    };
  };
  return checkCommit(view, derive, signal);
}

/** Verifies the whole index, and rebuilds the graph file if it is missing or damaged. A damaged store is an error. */
export async function check(workspace: Workspace, signal?: AbortSignal): Promise<CheckResult> {
  const result = await IndexReader.once(workspace.folder, async (view: IndexView<Settings>): Promise<CheckResult> => {
    const { documents, passages, nextLabel, graph } = view.manifest;
    await checkView(view, signal);
    if (!hasGraph(nextLabel)) return { documents, passages, graph: 'none' };
    await view.vectorIndex();
    return { documents, passages, graph: graph && !view.graphUnusable ? 'ok' : 'rebuilt' };
  });
  if (result.graph === 'rebuilt') await workspace.write({ signal }, (writer) => writer.saveGraph(signal));
  return result;
}
