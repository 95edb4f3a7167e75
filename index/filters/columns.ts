import { LRUCache } from 'lru-cache';
import { storedBodies } from '../documents.js';
import { overdue, pause } from '../pace.js';
import { type Leaf, valuesAt } from '../paths.js';
import { type Scope, scopeOf } from '../ranking.js';
import type { Store } from '../store.js';
import { Column, type FacetCount } from './column.js';
import { type Condition, leavesOf, noSuchField, notOnScale, type Range } from './filter.js';
import { DAY, extent } from './values.js';

const CACHE_BYTES = 16 << 20;

/** Filters and facets. A field's column is read from the documents when it is first used, and then only catches up. */
export class Columns {
  private readonly columns = new Map<string, Column>();
  /** The same few filters come again and again. Each commit has a new `live`, which tells a stale answer. */
  private readonly recent = new LRUCache<string, { live: Scope; passing: Scope }>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ passing }, key) => 1000 + passing.mask.length + key.length,
  });

  constructor(private readonly store: Store) {}

  /** The live documents that pass. */
  async filter(condition: Condition, live: Scope): Promise<Scope> {
    const key = JSON.stringify(condition);
    const known = this.recent.get(key);
    if (known?.live === live) return known.passing;
    await this.load(
      leavesOf(condition).map(({ path }) => path),
      live,
      'filter',
    );
    const passing = scopeOf(intersect(this.evaluate(condition, live.mask.length), live.mask));
    this.recent.set(key, { live, passing });
    return passing;
  }

  async facets(paths: string[], matches: Scope, live: Scope, limit: number): Promise<Record<string, FacetCount[]>> {
    await this.load(
      paths.map((path) => path.toLowerCase()),
      live,
      'facets',
    );
    return Object.fromEntries(paths.map((path) => [path, this.column(path.toLowerCase()).facet(matches.mask, limit)]));
  }

  /** The values that eligible documents have in a field, and that differ from a text only in case, accents and signs. */
  async valuesLike(field: string, text: string, eligible: Scope): Promise<Leaf[]> {
    const path = field.toLowerCase();
    await this.load([path], eligible, 'entities');
    const alike = this.column(path).valuesLike(text);
    const held = (value: Leaf) =>
      intersect(this.evaluate({ kind: 'in', path, values: [value] }, eligible.mask.length), eligible.mask).includes(1);
    return alike.filter(held);
  }

  /** Whether any document has ever had this lower-case path. */
  known(path: string): boolean {
    return this.store.sql('SELECT 1 FROM paths WHERE path = ?').get(path) !== undefined;
  }

  private column(path: string): Column {
    return this.columns.get(path) ?? new Column();
  }

  private async load(paths: string[], live: Scope, option: string): Promise<void> {
    if (live.size === 0) return;
    const nextDoc = live.mask.length;
    for (const path of paths) {
      if (this.columns.has(path)) continue;
      if (!this.known(path))
        throw noSuchField(option, path, this.store.sql('SELECT path FROM paths LIMIT 20').pluck().all() as string[]);
      this.columns.set(path, new Column());
    }
    const behind = [...this.columns].filter(([path, column]) => column.nextDoc < nextDoc && paths.includes(path));
    if (behind.length === 0) return;
    for (const [key, body] of storedBodies(this.store, Math.min(...behind.map(([, column]) => column.nextDoc)))) {
      const document = JSON.parse(body);
      for (const [path, column] of behind) if (key >= column.nextDoc) column.append(key, valuesAt(document, path));
      if (overdue()) await pause();
    }
    for (const [, column] of behind) column.nextDoc = nextDoc;
  }

  private evaluate(condition: Condition, docs: number): Uint8Array {
    if (condition.kind === 'not') return invert(this.evaluate(condition.part, docs));
    if ('parts' in condition) {
      const { kind, parts } = condition;
      if (parts.length === 0) return new Uint8Array(docs).fill(kind === 'and' ? 1 : 0);
      const mask = this.evaluate(parts[0], docs);
      for (const part of parts.slice(1)) (kind === 'and' ? intersect : unite)(mask, this.evaluate(part, docs));
      return mask;
    }
    const column = this.column(condition.path);
    const chosen = new Uint8Array(column.values.length);
    if (condition.kind === 'exists') chosen.fill(1);
    else if (condition.kind === 'range') chooseRange(condition, column, chosen);
    else chooseValues(condition.values, column, chosen);
    return column.select(chosen, new Uint8Array(docs));
  }
}

/** A date equals any spelling of the same instant, and a date without a time any instant of its day. */
function chooseValues(values: Leaf[], column: Column, chosen: Uint8Array): void {
  const instants = new Set<number>();
  const days = new Set<number>();
  for (const value of values) {
    const code = column.codeOf(value);
    if (code !== undefined) chosen[code] = 1;
    const span = extent(value);
    if (span?.scale === 'date') (span.first === span.last ? instants : days).add(span.first);
  }
  if (instants.size + days.size === 0) return;
  for (const [code, time] of column.measures('date').entries()) {
    if (instants.has(time) || days.has(Math.floor(time / DAY) * DAY)) chosen[code] = 1;
  }
}

function chooseRange(range: Range, column: Column, chosen: Uint8Array): void {
  const { scale, low, high, excluded } = range;
  const measures = column.measures(scale);
  const example = measures.every(Number.isNaN) ? column.values.find((value) => value !== '') : undefined;
  if (example !== undefined) throw notOnScale(range, example);
  const [first = Number.NaN, second = Number.NaN] = excluded;
  for (let code = 0; code < measures.length; code++) {
    const value = measures[code];
    chosen[code] = Number(value >= low) & Number(value <= high) & Number(value !== first) & Number(value !== second);
  }
}

function intersect(mask: Uint8Array, other: Uint8Array): Uint8Array {
  for (let doc = 0; doc < mask.length; doc++) mask[doc] &= other[doc];
  return mask;
}

function unite(mask: Uint8Array, other: Uint8Array): Uint8Array {
  for (let doc = 0; doc < mask.length; doc++) mask[doc] |= other[doc];
  return mask;
}

function invert(mask: Uint8Array): Uint8Array {
  for (let doc = 0; doc < mask.length; doc++) mask[doc] ^= 1;
  return mask;
}
