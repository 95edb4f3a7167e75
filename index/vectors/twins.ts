import { withRoom } from '../arrays.js';
import type { VectorTable } from './table.js';

const NONE = -1;

/**
 * Groups identical vectors, so that each group is one node of the graph. Copies would fill each other's links and
 * trap any search that reached them, and they are common: boilerplate, variants, a document whose price has changed.
 */
export class Twins {
  private labels = 0;
  /** An open-addressed hash table of each group's first label. */
  private slots = new Int32Array(1024).fill(NONE);
  private isFirst = new Uint8Array(0);
  /** Each group as a linked list from its first label. */
  private next = new Int32Array(0);

  constructor(private readonly table: VectorTable) {}

  /** Takes in the vectors that the table has gained. */
  catchUp(): void {
    const { labels } = this.table;
    this.isFirst = withRoom(this.isFirst, labels);
    this.next = withRoom(this.next, labels);
    if (2 * labels > this.slots.length) {
      this.slots = new Int32Array(2 ** Math.ceil(Math.log2(2 * labels + 1))).fill(NONE);
      this.labels = 0;
    }
    for (; this.labels < labels; this.labels++) this.insert(this.labels);
  }

  leads(label: number): boolean {
    return this.isFirst[label] === 1;
  }

  /** The next label of the same group, or a negative number. */
  after(label: number): number {
    return this.next[label];
  }

  private insert(label: number): void {
    const { slots, table, next } = this;
    let slot = table.hash(label) & (slots.length - 1);
    while (slots[slot] !== NONE && !table.same(slots[slot], label)) slot = (slot + 1) & (slots.length - 1);
    const first = slots[slot];
    if (first === NONE) {
      slots[slot] = label;
      this.isFirst[label] = 1;
      next[label] = NONE;
    } else {
      next[label] = next[first];
      next[first] = label;
    }
  }
}
