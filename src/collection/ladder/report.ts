import type { Change } from '../../training/held-out.js';
import type { Intake } from './intake.js';

/** The ways to learn, in order of cost. */
export const RUNGS = ['weights', 'clicks', 'query-tower', 'both-towers'] as const;
export type Rung = (typeof RUNGS)[number];

/**
 * What a rung must not harm: real queries that want only documents without clicks, queries that name such a document,
 * and each mode other than the default.
 */
export type Guard = 'unclicked' | 'named' | 'keyword' | 'semantic';

export interface RungReport {
  rung: Rung;
  outcome: 'kept' | 'no gain' | 'harmful' | 'no time' | 'failed';
  seconds: number;
  /** On the held-out queries that choose, against the rungs kept so far. */
  ndcg?: Change;
  /** Against the collection as it was. */
  guards?: Partial<Record<Guard, Change>>;
  /** Why it failed. */
  message?: string;
}

export interface TrainResult {
  /** Only `adopted` changes the collection. */
  outcome: 'adopted' | 'too little data' | 'no gain' | 'not confirmed';
  input: Intake;
  /** Distinct queries with a relevant document, those of earlier trainings included. */
  queries: { training: number; choosing: number; confirming: number };
  rungs: RungReport[];
  /** The kept rungs together, on held-out queries that had no say in them. */
  confirmation?: Change;
}

/** Each held-out slice needs this many queries for a test to mean anything. A slice is a tenth of a log. */
export const FEWEST_JUDGES = 20;
