import { type StoredRow, storedDocuments } from '../../index/documents.js';
import type { IndexView } from '../../index/view.js';
import { type Clicks, clicksIn } from '../collection/clicks.js';
import { type AnalyzedEntry, makeEntries } from '../collection/entries.js';
import { type Lexicon, lexiconIn } from '../collection/lexicon.js';
import { Schema } from '../collection/schema.js';
import type { Settings } from '../collection/settings.js';
import { type Layout, layoutOf } from './layout.js';
import { statisticsKey } from './statistics.js';

/** One commit of an embedded collection, as an export reads it. */
export class Source {
  readonly schema: Schema;
  readonly layout: Layout;
  /** If it has vectors. */
  readonly lexicon?: Lexicon;
  readonly clicksOf: (id: string) => Clicks | undefined;

  constructor(
    readonly view: IndexView<Settings>,
    name: string,
  ) {
    const { store, manifest } = view;
    const { settings, lengths, dimension } = manifest;
    this.schema = new Schema(settings);
    this.lexicon = dimension > 0 ? lexiconIn(store, settings) : undefined;
    this.layout = {
      ...layoutOf(name, manifest, (field) => (lengths[field]?.total ?? 0) / (lengths[field]?.documents || 1)),
      statistics: this.lexicon && statisticsKey(this.lexicon),
    };
    // Clicks are kept for the next training even if nothing ranks by them, and then need not leave this machine.
    const { learned } = settings;
    this.clicksOf = clicksIn(store, learned?.clicks || learned?.documentTower ? learned : undefined);
  }

  rows(): Iterable<StoredRow> {
    return storedDocuments(this.view.store);
  }

  paths(): string[] {
    return this.view.store.sql('SELECT path FROM paths').pluck().all() as string[];
  }

  /** With their stored vectors: nothing is encoded. */
  async *entries(rows: Iterable<StoredRow>, signal?: AbortSignal): AsyncGenerator<AnalyzedEntry> {
    const known = this.lexicon && (({ key }: StoredRow) => this.view.vectorTable().packed(key));
    for await (const entries of makeEntries(rows, this.schema, { known, clicksOf: this.clicksOf, signal }))
      yield* entries;
  }
}
