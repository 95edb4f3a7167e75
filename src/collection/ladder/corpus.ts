import { LRUCache } from 'lru-cache';
import { hashOf, storedByNumber } from '../../../index/documents.js';
import { eligibleFrom } from '../../../index/vectors/neighbours.js';
import type { IndexView } from '../../../index/view.js';
import { parseQuery, type Query } from '../../search/query.js';
import type { Features, Featurizer } from '../../text/features.js';
import type { FieldText } from '../../text/fields.js';
import { queryWeights, type Statistics } from '../../text/weights.js';
import { analyzerFor } from '../../text/words.js';
import { isNewcomer } from '../../training/held-out.js';
import { Schema } from '../schema.js';
import type { Encoding, Settings } from '../settings.js';
import { statisticsOf } from '../statistics.js';
import type { Towers } from '../towers.js';
import { mendIn } from '../vocabulary.js';

const REMEMBERED_QUERIES = 50_000;

/** The documents of one commit, by number, as training sees them. */
export class Corpus {
  readonly settings: Settings;
  readonly schema: Schema;
  private snapshot?: Statistics;
  private readonly groups = new Map<number, number>();
  private readonly byText = new Map<string, number>();
  private readonly queries = new LRUCache<string, Query>({ max: REMEMBERED_QUERIES });
  private readonly newcomers = new Map<number, boolean>();

  constructor(
    readonly view: IndexView<Settings>,
    private readonly towers: Towers,
  ) {
    this.settings = view.manifest.settings;
    this.schema = new Schema(this.settings);
  }

  /** Only a collection with a model has them. */
  get statistics(): Statistics {
    this.snapshot ??= statisticsOf(this.settings.encoding as Encoding, this.view.store);
    return this.snapshot;
  }

  documents(): number[] {
    return eligibleFrom(0, this.view.live);
  }

  fields(doc: number): FieldText[] {
    return this.schema.analyze(this.document(doc));
  }

  /** The same for documents whose searched text is the same. */
  group(doc: number): number {
    return this.groups.getOrInsertComputed(doc, () => {
      const text = hashOf(JSON.stringify([...this.schema.texts(this.document(doc))].sort())).toString('latin1');
      return this.byText.getOrInsert(text, doc);
    });
  }

  readonly isNewcomer = (doc: number): boolean =>
    this.newcomers.getOrInsertComputed(doc, () => isNewcomer(this.view.idOf(doc)));

  parse(text: string): Query {
    return parseQuery(text, analyzerFor(this.settings.language), { phrases: false, prefix: false });
  }

  /** A query as a search would take it. */
  async mended(text: string): Promise<Query> {
    const query = this.queries.get(text) ?? (await mendIn(this.view, this.towers, this.parse(text)));
    this.queries.set(text, query);
    return query;
  }

  queryFeatures(featurizer: Featurizer, text: string): Features[] {
    const query = this.parse(text);
    return featurizer.query(query, queryWeights(query.tokens, this.statistics));
  }

  private document(doc: number) {
    return JSON.parse(storedByNumber(this.view.store, doc).body);
  }
}
