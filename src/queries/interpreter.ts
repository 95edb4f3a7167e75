import { logSoftmax } from '../metrics/arithmetic.js';
import type { Checkpoint } from '../model/checkpoint.js';
import type { GraphOptions } from '../runtime/encoder-graph.js';
import type { Entity } from '../text/spans.js';
import type { Dictionary } from '../text/spelling/word-list.js';
import type { Task } from '../text/tasks.js';
import { findEntities } from './entities.js';
import { Head, readSpec } from './head.js';
import { Speller } from './speller.js';

/** What the heads make of a query. Each part is there only if there is a head for it. */
export interface Understanding {
  entities?: Entity[];
  /** `score` is from 0 to 1. */
  intent?: { label: string; score: number };
  /** Only if it differs from the query. */
  correction?: string;
}

/** One loaded head, whichever its task. */
export interface Interpreter {
  task: Task;
  /** Its entity types or intents. */
  labels: string[];
  /** `words` are a collection's, which a spelling head may correct to. */
  understand(text: string, words?: Dictionary): Promise<Understanding>;
  speller?: Speller;
  close(): Promise<void>;
}

async function intentOf(head: Head, labels: string[], text: string): Promise<Understanding['intent']> {
  const { pieces, over } = await head.read(text);
  if (pieces.ids.length === 0) return undefined;
  const logOdds = logSoftmax(over({ from: 0, to: pieces.ids.length }));
  const best = Math.max(...logOdds);
  return { label: labels[logOdds.indexOf(best)], score: Math.exp(best) };
}

export async function loadInterpreter(checkpoint: Checkpoint, cache?: GraphOptions['cache']): Promise<Interpreter> {
  const spec = await readSpec(checkpoint);
  const head = await Head.load(checkpoint, cache);
  const common = { task: spec.task, labels: 'labels' in spec ? spec.labels : [], close: () => head.tower.close() };
  if (spec.task === 'ner')
    return { ...common, understand: async (text) => ({ entities: await findEntities(head, spec.labels, text) }) };
  if (spec.task === 'intent')
    return { ...common, understand: async (text) => ({ intent: await intentOf(head, spec.labels, text) }) };
  const speller = await Speller.load(head, spec);
  return {
    ...common,
    speller,
    understand: async (text, words) => ({ correction: await speller.correct(text, words) }),
  };
}
