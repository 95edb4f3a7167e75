import type { Feeds } from '../runtime/trace.js';
import type { Features } from '../text/features.js';
import type { Random } from './random.js';

/** A passage that a query is scored against: a text to encode, or a vector that stays as it is. */
export interface Candidate {
  /** The same for its document and every duplicate of that. */
  group: number;
  /** Tells it from its document's other passages. */
  key: number | string;
  content(): Features | Float32Array;
}

/** One query's part of a batch. */
export interface Draw {
  query: Features;
  /** The gain of every group that is known to be relevant, whether it was drawn or not. */
  gains: Map<number, number>;
  positives: Candidate[];
  negatives: Candidate[];
}

/** Queries with relevant and irrelevant documents. */
export interface RankingSet {
  size: number;
  draw(example: number, random: Random): Draw | Promise<Draw>;
  /** Hears each query's latest vector, to mine its next negatives with. */
  observe?(example: number, vector: Float32Array): void;
}

/** Who is scored against whom in one step. Each query meets every candidate that any of them drew. */
export class RankingBatch {
  readonly draws: Draw[] = [];
  private readonly columns = new Map<Candidate['key'], { column: number; group: number }>();

  constructor(readonly slots: { queries: number; documents: number }) {}

  /** The candidates of a draw that are not in the batch yet, or undefined if there are no slots for them. */
  unseated({ positives, negatives }: Draw): Candidate[] | undefined {
    const distinct = new Map([...positives, ...negatives].map((candidate) => [candidate.key, candidate]));
    const fresh = [...distinct.values()].filter(({ key }) => !this.columns.has(key));
    const { queries, documents } = this.slots;
    return this.draws.length < queries && this.columns.size + fresh.length <= documents ? fresh : undefined;
  }

  /** Gives a candidate its column. */
  seat({ key, group }: Candidate): number {
    const column = this.columns.size;
    this.columns.set(key, { column, group });
    return column;
  }

  /** The loss's `targets` and `negatives`. */
  labels(): Feeds {
    const { queries, documents } = this.slots;
    const targets = new Float32Array(queries * documents);
    const negatives = new Float32Array(queries * documents);
    const columnsOf = Map.groupBy(this.columns.values(), ({ group }) => group);

    for (const [row, { gains, positives }] of this.draws.entries()) {
      const start = row * documents;
      negatives.fill(1, start, start + this.columns.size);
      for (const group of gains.keys())
        for (const { column } of columnsOf.get(group) ?? []) negatives[start + column] = 0;
      const gainOf = ({ group }: Candidate) => gains.get(group) as number;
      const whole = this.draws.length * positives.reduce((sum, positive) => sum + gainOf(positive), 0);
      for (const positive of positives) {
        targets[start + (this.columns.get(positive.key)?.column as number)] += gainOf(positive) / whole;
      }
    }
    const shape = [queries, documents];
    return { targets: { shape, data: targets }, negatives: { shape, data: negatives } };
  }
}
