import { allClicks, type ClickWords } from '../../../index/clicks.js';
import { numberOf } from '../../../index/documents.js';
import { LIMITS } from '../../limits.js';
import { queryKey, type Slice, sliceOf } from '../../training/held-out.js';
import { type ClickRow, type Clicks, clickTokens } from '../clicks.js';
import type { Corpus } from './corpus.js';

/** A query, and the gain of each document that is relevant to it. */
export interface Judged {
  text: string;
  gains: Map<number, number>;
}

export interface Logged extends Judged {
  slice: Slice;
}

/** A query of a new log with its documents' ids and gains. A gain of 0 takes back what an earlier log said. */
export type LogEntry = [text: string, gains: [id: string, gain: number][]];

/** Queries and their relevant documents. */
export class Log {
  private slices?: Map<Slice, Logged[]>;

  private constructor(
    private readonly corpus: Corpus,
    private readonly byKey: Map<string, Logged>,
  ) {}

  /** What the collection has learned from so far. */
  static stored(corpus: Corpus): Log {
    const log = new Log(corpus, new Map());
    const { learned } = corpus.settings;
    for (const { doc, clicks } of learned ? allClicks<Clicks>(corpus.view.store, learned.generation) : []) {
      for (const [text, gain] of clicks.queries) log.entry(text).gains.set(doc, gain);
    }
    return log;
  }

  /** This log and a newer one together. Where both have a pair, the newer counts. Over the limit, old queries go. */
  with(entries: LogEntry[]): Log {
    const copies = [...this.byKey].map(([key, query]) => [key, { ...query, gains: new Map(query.gains) }] as const);
    const log = new Log(this.corpus, new Map(copies));
    for (const [text, pairs] of entries) {
      const { gains } = log.entry(text);
      for (const [id, gain] of pairs) {
        const doc = numberOf(this.corpus.view.store, id);
        if (doc !== undefined && gain > 0) gains.set(doc, gain);
        else if (doc !== undefined) gains.delete(doc);
      }
      if (gains.size === 0) log.byKey.delete(queryKey(text));
    }
    let pairs = log.byKey.values().reduce((sum, { gains }) => sum + gains.size, 0);
    const fresh = new Set(entries.map(([text]) => queryKey(text)));
    for (const [key, { gains }] of log.byKey) {
      if (pairs > LIMITS.trainingPairs && !fresh.has(key) && log.byKey.delete(key)) pairs -= gains.size;
    }
    return log;
  }

  has(text: string): boolean {
    return this.byKey.has(queryKey(text));
  }

  /** In order of key, so that a log's order does not matter. */
  slice(slice: Slice): Logged[] {
    const inOrder = () => [...this.byKey.keys()].sort().map((key) => this.byKey.get(key) as Logged);
    this.slices ??= Map.groupBy(inOrder(), (query) => query.slice);
    return this.slices.get(slice) ?? [];
  }

  /** All that may be learned from: no held-out query, and no newcomer. */
  lessons(): Judged[] {
    return this.slice('training')
      .map(({ text, gains }) => ({ text, gains: new Map([...gains].filter(([doc]) => !this.corpus.isNewcomer(doc))) }))
      .filter(({ gains }) => gains.size > 0);
  }

  /** The clicks field as the held-out queries must meet it. */
  clickWords(): ClickWords {
    const words: ClickWords = [];
    for (const [doc, clicks] of byDocument(this.lessons())) words[doc] = clickTokens(clicks, this.corpus);
    return words;
  }

  /** The rows to store, held-out queries included. Without new `passages`, those that the vectors have stay. */
  rows(passages?: Map<string, string[]>): ClickRow[] {
    const { view, settings } = this.corpus;
    const queries = new Map(
      [...byDocument([...this.byKey.values()])].map(([doc, clicks]) => [view.idOf(doc), clicks.queries]),
    );
    const before = new Map<string, string[] | undefined>();
    for (const { id, clicks } of settings.learned ? allClicks<Clicks>(view.store, settings.learned.generation) : []) {
      before.set(id, settings.learned?.documentTower ? clicks.passage : undefined);
    }
    return [...new Set([...queries.keys(), ...before.keys()])]
      .map((id) => ({
        id,
        clicks: { queries: queries.get(id) ?? [], passage: (passages ?? before).get(id) },
        inherited: before.has(id),
      }))
      .filter(({ clicks }) => clicks.queries.length > 0 || clicks.passage);
  }

  private entry(text: string): Logged {
    return this.byKey.getOrInsertComputed(queryKey(text), () => ({ text, gains: new Map(), slice: sliceOf(text) }));
  }
}

/** Each document's queries, best first. Of two that tie, the one with fewer documents says more about this one. */
export function byDocument(queries: Judged[]): Map<number, Clicks> {
  const clicks = new Map<number, Clicks>();
  for (const { text, gains } of queries.toSorted((a, b) => a.gains.size - b.gains.size)) {
    for (const [doc, gain] of gains) clicks.getOrInsert(doc, { queries: [] }).queries.push([text, gain]);
  }
  for (const { queries } of clicks.values()) queries.sort(([, a], [, b]) => b - a);
  return clicks;
}
