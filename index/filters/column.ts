import { withRoom } from '../arrays.js';
import { fold } from '../fold.js';
import type { Leaf } from '../paths.js';
import { measure, type Scale } from './values.js';

export interface FacetCount {
  value: Leaf;
  count: number;
}

/** Without case, accents, spaces or signs, so that "black decker" is BLACK+DECKER. A sign within a number stays. */
const loosely = (value: Leaf) => fold(String(value)).replace(/(?<!\d)[^\p{L}\p{N}]|[^\p{L}\p{N}](?!\d)/gu, '');

/** One field's values in memory: a dictionary of the distinct ones, and a (document, code) pair for each use. */
export class Column {
  /** Documents from this number on have not been read yet. */
  nextDoc = 0;
  readonly values: Leaf[] = [];
  /** By a value's text, so 1999 and "1999" are the same, whichever kind of file they came from. */
  private readonly codes = new Map<string, number>();
  private readonly scales: Record<Scale, number[]> = { number: [], date: [] };
  private readonly loose: string[] = [];
  private docs = new Int32Array(0);
  private uses = new Int32Array(0);
  private length = 0;

  append(doc: number, leaves: Leaf[]): void {
    this.docs = withRoom(this.docs, this.length + leaves.length);
    this.uses = withRoom(this.uses, this.length + leaves.length);
    const codes = leaves.map((leaf) => {
      const code = this.codeOf(leaf) ?? this.values.push(leaf) - 1;
      this.codes.set(String(leaf), code);
      return code;
    });
    for (const code of codes.length > 1 ? new Set(codes) : codes) {
      this.docs[this.length] = doc;
      this.uses[this.length++] = code;
    }
    this.nextDoc = doc + 1;
  }

  codeOf(value: Leaf): number | undefined {
    return this.codes.get(String(value));
  }

  valuesLike(text: string): Leaf[] {
    while (this.loose.length < this.values.length) this.loose.push(loosely(this.values[this.loose.length]));
    const wanted = loosely(text);
    return wanted === '' ? [] : this.values.filter((_, code) => this.loose[code] === wanted);
  }

  /** Each distinct value's place on a scale, by code. */
  measures(scale: Scale): number[] {
    const measures = this.scales[scale];
    while (measures.length < this.values.length) measures.push(measure(this.values[measures.length], scale));
    return measures;
  }

  /** Marks the documents that have any of the chosen codes. */
  select(chosen: Uint8Array, mask: Uint8Array): Uint8Array {
    const { docs, uses, length } = this;
    for (let i = 0; i < length; i++) mask[docs[i]] |= chosen[uses[i]];
    return mask;
  }

  /** The commonest values among the marked documents. */
  facet(mask: Uint8Array, limit: number): FacetCount[] {
    const { docs, uses, length } = this;
    const counts = new Int32Array(this.values.length);
    for (let i = 0; i < length; i++) counts[uses[i]] += mask[docs[i]];
    return this.values
      .flatMap((value, code) => (counts[code] > 0 && value !== '' ? [{ value, count: counts[code] }] : []))
      .sort((a, b) => b.count - a.count || (a.value < b.value ? -1 : 1))
      .slice(0, limit);
  }
}
