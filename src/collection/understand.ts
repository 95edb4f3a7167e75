import type { IndexView } from '../../index/view.js';
import { understandWith } from '../queries/heads.js';
import type { Understanding } from '../queries/interpreter.js';
import { parseQuery } from '../search/query.js';
import { TASKS } from '../text/tasks.js';
import { analyzerFor } from '../text/words.js';
import type { Settings } from './settings.js';
import type { Towers } from './towers.js';
import { dictionaryOf, mendIn } from './vocabulary.js';

/** What a collection's heads make of a query. Without a spelling head, the correction is the one that a search would make. */
export async function understand(view: IndexView<Settings>, towers: Towers, text: string): Promise<Understanding> {
  const { settings } = view.manifest;
  const heads = (await Promise.all(TASKS.map((task) => towers.head(settings, task)))).filter(
    (head) => head !== undefined,
  );
  if (heads.some(({ speller }) => speller)) return understandWith(heads, text, dictionaryOf(view));
  const { mended } = await mendIn(
    view,
    towers,
    parseQuery(text, analyzerFor(settings.language), { phrases: true, prefix: false }),
  );
  return { ...(await understandWith(heads, text)), ...(mended && { correction: mended.text }) };
}
