import { passagesOf } from '../collection/passages.js';
import { analyzerFor, type Document, Schema } from '../collection/schema.js';
import { DEFAULT_SETTINGS, type Settings } from '../collection/settings.js';
import type { Features, Featurizer } from '../text/features.js';
import { queryWeights, type Statistics } from '../text/weights.js';
import { type Lexicon, statisticsIn } from './lexicon.js';

/** Turns texts into a model's input as a collection would, but without one. */
export class Reading {
  readonly schema: Schema;
  readonly statistics: Statistics;

  constructor(
    readonly featurizer: Featurizer,
    readonly lexicon: Lexicon,
    /** The model's own fields. */
    fields: string[],
    passages: Settings['passages'],
  ) {
    const { language, id, chosen } = lexicon;
    this.schema = new Schema({ ...DEFAULT_SETTINGS, language, id, fields: chosen, passages });
    this.schema.register(fields, 'the model');
    this.statistics = statisticsIn(lexicon);
  }

  query(text: string): Features[] {
    const tokens = analyzerFor(this.lexicon.language).words(text);
    return this.featurizer.query({ text, tokens }, queryWeights(tokens, this.statistics));
  }

  document(document: Document): Features[] {
    return passagesOf(this, this.schema.analyze(document));
  }
}
