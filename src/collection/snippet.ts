import { type Snippet, type Sought, snippetOf } from '../search/snippets.js';
import { documentWeights, type Statistics } from '../text/weights.js';
import { type Document, Schema } from './schema.js';
import type { Settings } from './settings.js';
import type { Towers } from './towers.js';

/** `passage` is the number of the one that is nearest to the query, if that is known. With `statistics`, words get weights. */
export async function snippetFor(
  document: Document,
  settings: Settings,
  clauses: Sought[],
  passage: number | undefined,
  towers: Pick<Towers, 'forQueries'>,
  statistics?: Statistics,
): Promise<Snippet | undefined> {
  const schema = new Schema(settings);
  const fields = schema.analyze(document);
  const nearest =
    passage === undefined ? [] : (await towers.forQueries(settings)).featurizer.passages(fields, passage + 1)[passage];
  // The passage of learned clicks comes after all of these, and is never shown.
  return snippetOf(
    fields,
    schema.settings.searched,
    clauses,
    nearest ?? [],
    statistics && documentWeights(fields, statistics),
  );
}
