import type { Examples, Task } from '../formats/examples.js';
import { logSoftmax, ratio } from '../metrics/arithmetic.js';
import { type ClassScores, classScores, type SpanScores, spanScores } from '../metrics/labels.js';
import type { Checkpoint } from '../model/checkpoint.js';
import type { GraphOptions } from '../runtime/encoder-graph.js';
import type { Entity } from '../text/spans.js';
import type { Dictionary } from '../text/spelling/word-list.js';
import { queryKey } from '../training/held-out.js';
import { findEntities } from './entities.js';
import { Head, readSpec } from './head.js';
import { Speller } from './speller.js';
import { spellingCases } from './spelling-pairs.js';

/** What the heads make of a query. Each part is there only if there is a head for it. */
export interface Understanding {
  entities?: Entity[];
  /** `score` is from 0 to 1. */
  intent?: { label: string; score: number };
  /** Only if it differs from the query. */
  correction?: string;
}

export interface Scores {
  ner: SpanScores;
  intent: ClassScores;
  /** The share of misspelt queries that come out wholly right, and of right ones that are changed. */
  spelling: { accuracy: number; changed: number };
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

type UnderstandAll = (texts: string[]) => Promise<Understanding[]>;
const textsOf = (examples: { text: string }[]) => examples.map(({ text }) => text);

const SCORERS: { [T in Task]: (examples: Examples[T][], understand: UnderstandAll) => Promise<Scores[T]> } = {
  ner: async (examples, understand) =>
    spanScores(
      examples.map(({ entities }) => entities),
      (await understand(textsOf(examples))).map(({ entities = [] }) => entities),
    ),

  intent: async (examples, understand) =>
    classScores(
      examples.map(({ intent }) => intent),
      (await understand(textsOf(examples))).map(({ intent }) => intent?.label),
    ),

  async spelling(examples, understand) {
    const { misspelt, right } = spellingCases(examples);
    const mended = (await understand(textsOf(misspelt))).filter(
      ({ correction = '' }, i) => queryKey(correction) === queryKey(misspelt[i].correction),
    );
    const changed = (await understand(right)).filter(({ correction }) => correction !== undefined);
    return { accuracy: ratio(mended.length, misspelt.length), changed: ratio(changed.length, right.length) };
  },
};

/** How well something that understands queries does on labelled ones. */
export function score<T extends Task>(
  task: T,
  examples: Examples[T][],
  understand: (text: string) => Promise<Understanding>,
): Promise<Scores[T]> {
  return SCORERS[task](examples, async (texts) => {
    const results: Understanding[] = [];
    for (const text of texts) results.push(await understand(text));
    return results;
  });
}
