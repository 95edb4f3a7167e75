import { VarintReader, VarintWriter } from './varint.js';

/*
 * A term's postings are two strings of varints.
 *
 * frequencies: an entry for each field of each document that holds the term, in that order:
 *   the gap from the entry before's document; (field + 1) * 2, plus 1 if a count follows; the count, if it is not 1;
 *   the field's length.
 * positions: for each entry, its first position and then the gaps.
 *
 * Each list opens with the bytes 0, 0, which no entry can be, and which set the document back to 0.
 * So joining two lists end to end merges them.
 */

export interface EncodedList {
  frequencies: Uint8Array;
  positions: Uint8Array;
}

/** Encodes one list after another. */
export class PostingsWriter {
  private readonly frequencies = new VarintWriter();
  private readonly positions = new VarintWriter();
  private doc = 0;

  begin(): void {
    this.frequencies.write(0);
    this.frequencies.write(0);
    this.doc = 0;
  }

  /** Adds an entry whose positions are `positions[from]` up to `positions[to]`. */
  add(doc: number, field: number, length: number, positions: Int32Array, from: number, to: number): void {
    const repeated = to - from > 1;
    this.frequencies.write(doc - this.doc);
    this.frequencies.write((field + 1) * 2 + Number(repeated));
    if (repeated) this.frequencies.write(to - from);
    this.frequencies.write(length);
    for (let i = from; i < to; i++) this.positions.write(i === from ? positions[i] : positions[i] - positions[i - 1]);
    this.doc = doc;
  }

  /** The finished list, valid until the next `begin`. */
  end(): EncodedList {
    return { frequencies: this.frequencies.take(), positions: this.positions.take() };
  }
}

/** Steps through the entries of a list. */
export class PostingsCursor {
  doc = 0;
  field = 0;
  count = 0;
  length = 0;
  private readonly reader: VarintReader;

  constructor(frequencies: Uint8Array) {
    this.reader = new VarintReader(frequencies);
  }

  next(): boolean {
    const { reader } = this;
    while (!reader.done) {
      this.doc += reader.read();
      const head = reader.read();
      if (head === 0) {
        this.doc = 0;
        continue;
      }
      this.field = (head >> 1) - 1;
      this.count = head & 1 ? reader.read() : 1;
      this.length = reader.read();
      return true;
    }
    return false;
  }
}

/** Steps through the entries of a list with their positions. */
export class PositionsCursor extends PostingsCursor {
  /** The first `count` of these belong to the entry. */
  readonly positions: number[] = [];
  private readonly gaps: VarintReader;

  constructor({ frequencies, positions }: EncodedList) {
    super(frequencies);
    this.gaps = new VarintReader(positions);
  }

  override next(): boolean {
    if (!super.next()) return false;
    for (let i = 0, position = 0; i < this.count; i++) {
      position += this.gaps.read();
      this.positions[i] = position;
    }
    return true;
  }
}
