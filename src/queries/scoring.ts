import type { Examples } from '../formats/examples.js';
import { ratio } from '../metrics/arithmetic.js';
import { type ClassScores, classScores, type SpanScores, spanScores } from '../metrics/labels.js';
import type { Task } from '../text/tasks.js';
import { queryKey } from '../training/held-out.js';
import type { Understanding } from './interpreter.js';
import { spellingCases } from './spelling-pairs.js';

export interface Scores {
  ner: SpanScores;
  intent: ClassScores;
  /** The share of misspelt queries that come out wholly right, and of right ones that are changed. */
  spelling: { accuracy: number; changed: number };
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
