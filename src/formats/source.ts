import type { BisonError } from '../../index/errors.js';

/** A record, and where in its file it is. */
export interface Placed<T = unknown> {
  place: string;
  value: T;
}

/** What to do about one bad record: throw to stop, or return to go on without it. */
export type OnBadRow = (error: BisonError) => void;

export interface Listeners {
  onBadRow: OnBadRow;
  /** Called with anything that the user should know about how the input was read. */
  onNote?: (note: string) => void;
}

export const stopAtBadRow: OnBadRow = (error) => {
  throw error;
};

/** Documents from files. `add` asks it where a bad document came from, and whether the input was whole. */
export class DocumentSource implements AsyncIterable<Record<string, unknown>> {
  /** The place of the latest document. */
  place = '';
  skipped = 0;

  constructor(
    private readonly read: (onBadRow: OnBadRow) => AsyncIterable<Placed>,
    private readonly onBadRow: OnBadRow = stopAtBadRow,
  ) {}

  async *[Symbol.asyncIterator](): AsyncGenerator<Record<string, unknown>> {
    const skip: OnBadRow = (error) => {
      this.onBadRow(error);
      this.skipped++;
    };
    for await (const { place, value } of this.read(skip)) {
      this.place = place;
      // Whether it really is an object is for `add` to say.
      yield value as Record<string, unknown>;
    }
  }
}
