import { BisonError, quote } from '../../index/errors.js';
import { type Filter, parseFilter } from '../../index/filters/filter.js';
import type { Scope } from '../../index/ranking.js';
import type { IndexView } from '../../index/view.js';
import type { EntityMapping, SearchResult } from '../search/options.js';
import type { Entity } from '../text/spans.js';
import type { Settings } from './settings.js';
import type { Towers } from './towers.js';

/**
 * Narrows a search by the entities in its query. Those of one type are alternatives. A head can be wrong, so a type
 * that would leave no document is passed over, and only the others are given back.
 */
export async function narrowByEntities(
  view: IndexView<Settings>,
  towers: Towers,
  eligible: Scope,
  text: string,
  mapping: EntityMapping,
): Promise<{ scope: Scope; entities: SearchResult['entities'] }> {
  const head = await towers.head(view.manifest.settings, 'ner');
  if (!head)
    throw new BisonError(
      'BAD_OPTION',
      `${view.store.folder}: it has no head that finds entities. Train one with "bison-search finetune ner".`,
    );
  const types = head.labels.map((type) => type.toLowerCase());
  const unknown = Object.keys(mapping).find((type) => !types.includes(type.toLowerCase()));
  if (unknown !== undefined)
    throw new BisonError(
      'BAD_OPTION',
      `entities: there is no type ${quote(unknown)}. The types are ${head.labels.join(', ')}.`,
    );
  const { entities = [] } = await head.understand(text);
  const filterFor = async (entity: Entity, rule: EntityMapping[string]): Promise<Filter | undefined> => {
    if (typeof rule !== 'string') return rule(entity);
    const values = await view.columns.valuesLike(rule, entity.text, eligible);
    return values.length > 0 ? { [rule]: { in: values } } : undefined;
  };
  let scope = eligible;
  const applied = [];
  for (const [type, rule] of Object.entries(mapping)) {
    const found = [];
    for (const entity of entities.filter((entity) => entity.type.toLowerCase() === type.toLowerCase())) {
      const filter = await filterFor(entity, rule);
      if (filter) found.push({ ...entity, filter });
    }
    if (found.length === 0) continue;
    const narrowed = await view.columns.filter(parseFilter({ or: found.map(({ filter }) => filter) }), scope);
    if (narrowed.size === 0) continue;
    scope = narrowed;
    applied.push(...found);
  }
  return { scope, entities: applied };
}
