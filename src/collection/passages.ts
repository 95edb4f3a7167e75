import { combine } from '../../index/vectors/arithmetic.js';
import type { Tower } from '../runtime/tower.js';
import type { Features, Featurizer } from '../text/features.js';
import { CLICKS, type FieldText, ITEM_SEPARATOR } from '../text/fields.js';
import { documentWeights, queryWeights, type Statistics } from '../text/weights.js';
import { analyzerFor } from '../text/words.js';
import type { Schema } from './schema.js';

/** What turns a collection's documents into a tower's input. */
export interface Reader {
  featurizer: Featurizer;
  statistics: Statistics;
  schema: Pick<Schema, 'settings'>;
}

/** The paper's own layout: title, anchor, URL and clicked queries, with no body. */
export function clickPassage(
  { featurizer, statistics, schema }: Reader,
  fields: FieldText[],
  queries: string[],
): Features {
  const text = queries.join(ITEM_SEPARATOR);
  const clicked = { field: CLICKS, text, tokens: analyzerFor(schema.settings.language).words(text) };
  const paper = [...fields.filter(({ field }) => field < CLICKS), clicked];
  return featurizer.document(paper, documentWeights(paper, statistics), 1)[0];
}

/**
 * A document's passages. Learned clicks get one of their own, at the end: the document's other vectors then stay
 * comparable with those of documents that have none, and fit to train a query tower against.
 */
export function passagesOf(
  reader: Reader,
  fields: FieldText[],
  clicked?: string[],
  most = Number.POSITIVE_INFINITY,
): Features[] {
  const { passages } = reader.schema.settings;
  const limit = passages === 'all' ? most : Math.min(most, passages);
  const own = reader.featurizer.document(fields, documentWeights(fields, reader.statistics), limit);
  return clicked ? [...own, clickPassage(reader, fields, clicked)] : own;
}

/** A very long query is read in parts, and their vectors are added. */
export async function queryVector(
  tower: Tower,
  query: Omit<FieldText, 'field'>,
  statistics: Statistics,
  encode = tower.encode,
): Promise<Float32Array> {
  return combine(await encode(tower.featurizer.query(query, queryWeights(query.tokens, statistics))));
}
