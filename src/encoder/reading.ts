import { type Lexicon, schemaOf, statisticsIn } from '../collection/lexicon.js';
import { passagesOf } from '../collection/passages.js';
import type { Document, Schema } from '../collection/schema.js';
import type { Settings } from '../collection/settings.js';
import type { Features, Featurizer } from '../text/features.js';
import { queryWeights, type Statistics } from '../text/weights.js';
import { analyzerFor } from '../text/words.js';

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
    this.schema = schemaOf(lexicon, fields, passages);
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
