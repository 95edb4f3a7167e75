import { storedById } from '../../index/documents.js';
import { BisonError, noSuchDocument, quote } from '../../index/errors.js';
import { type Hit, parseSearchOptions } from '../search/options.js';
import { type HitScorer, OWN_TOWERS, type RerankOptions, reordered } from '../search/rerank.js';
import { Searcher } from './searcher.js';
import type { Workspace } from './workspace.js';

/** Only stored vectors need the index. A model reads the hits' own text, so other searches do not wait for it. */
export function scorerIn({ reader, towers }: Workspace): HitScorer {
  return async (query, hits, model) => {
    if (model !== OWN_TOWERS) {
      const { settings } = await reader.read((view) => view.manifest);
      return towers.rescore(model, query, hits, settings);
    }
    const request = parseSearchOptions('rerank', { mode: 'semantic' });
    return reader.read((view) => new Searcher(view, towers, request).cosines(query, hits));
  };
}

/** Orders stored documents that another engine has found, best first. */
export async function rerank(
  workspace: Workspace,
  query: string,
  ids: string[],
  { model, depth }: Required<RerankOptions>,
): Promise<Hit[]> {
  const seen = new Set<string>();
  const repeated = ids.find((id) => seen.size === seen.add(id).size);
  if (repeated !== undefined)
    throw new BisonError('DUPLICATE_ID', `rerank: the id ${quote(repeated)} is given twice. Give each once.`);
  const hits = await workspace.reader.read(({ store }) =>
    ids.map((id): Hit => {
      const row = storedById(store, id);
      if (!row) throw noSuchDocument(store.folder, id);
      return { id, score: 0, document: JSON.parse(row.body) };
    }),
  );
  return reordered(hits, await scorerIn(workspace)(query, hits.slice(0, depth), model));
}
