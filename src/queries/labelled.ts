import { z } from 'zod';
import { BisonError, exceeded, quote } from '../../index/errors.js';
import { overdue, pause } from '../../index/pace.js';
import type { Examples } from '../formats/examples.js';
import { LIMITS } from '../limits.js';
import type { Many } from '../options.js';
import type { TaskOptions } from '../task.js';
import type { Task } from '../text/tasks.js';
import { sliceOf } from '../training/held-out.js';

const text = z.string().max(LIMITS.exampleLength).regex(/\S/);
const name = z.string().trim().min(1);
const span = z.object({ type: name, start: z.int().nonnegative(), end: z.int() });

const SHAPES: { [T in Task]: { schema: z.ZodType<Examples[T]>; shape: string } } = {
  ner: {
    schema: z
      .object({ text, entities: z.array(span) })
      .refine(
        ({ text, entities }) =>
          entities
            .toSorted((a, b) => a.start - b.start)
            .every(({ start, end }, i, sorted) => start < end && end <= (sorted[i + 1]?.start ?? text.length)),
        { path: ['entities'] },
      ),
    shape: '{ text, entities: [{ type, start, end }] }, where entities lie in the text and do not overlap',
  },
  intent: { schema: z.object({ text, intent: name }), shape: '{ text, intent }' },
  spelling: { schema: z.object({ text, correction: text.optional() }), shape: '{ text, correction? }' },
};

/** Reads examples and checks each. `what` is their name in a message. */
export async function gatherExamples<T extends Task>(
  task: T,
  given: Many<Examples[T]>,
  what: string,
  { signal, onProgress }: TaskOptions = {},
): Promise<Examples[T][]> {
  const examples: Examples[T][] = [];
  const { schema, shape } = SHAPES[task];
  for await (const example of given) {
    const { data, error } = schema.safeParse(example);
    if (error) {
      const [{ path, code }] = error.issues;
      const place = `${what} example ${examples.length + 1}`;
      if (code === 'too_big') throw exceeded(place, 'its length', LIMITS.exampleLength, 'Give one query at a time');
      throw new BisonError(
        'BAD_OPTION',
        `${place}: ${path.length > 0 ? `its ${path.join('.')} is missing or wrong` : 'it is not an object'}. An example is ${shape}.`,
      );
    }
    if (examples.push(data) > LIMITS.examples)
      throw exceeded(what, 'the number of examples', LIMITS.examples, 'Give a sample');
    if (!overdue()) continue;
    onProgress?.({ stage: 'reading', done: examples.length });
    await pause(signal);
  }
  if (examples.length === 0) throw new BisonError('BAD_OPTION', `${what}: there are no examples. Check the input.`);
  return examples;
}

/** Gives labels that differ only in case one spelling: a known label's, or else the first. */
export function respellLabels(examples: Examples[Task][], known: string[] = []): void {
  const spellings = new Map(known.map((label) => [label.toLowerCase(), label]));
  const usual = (label: string) => {
    if (!spellings.has(label.toLowerCase())) spellings.set(label.toLowerCase(), label);
    return spellings.get(label.toLowerCase()) as string;
  };
  for (const example of examples) {
    if ('intent' in example) example.intent = usual(example.intent);
    if ('entities' in example) for (const entity of example.entities) entity.type = usual(entity.type);
  }
}

function labelsOf(example: Examples[Task]): string[] {
  return 'intent' in example ? [example.intent] : 'entities' in example ? example.entities.map(({ type }) => type) : [];
}

/** The examples to learn from, and those to score on: `dev`, or else a tenth of `train`. */
export async function splitExamples<T extends Task>(
  task: T,
  given: { train: Many<Examples[T]>; dev?: Many<Examples[T]> } & TaskOptions,
): Promise<{ train: Examples[T][]; dev: Examples[T][] }> {
  const all = await gatherExamples(task, given.train, 'finetune: train', given);
  const dev = given.dev && (await gatherExamples(task, given.dev, 'finetune: dev', given));
  respellLabels([...all, ...(dev ?? [])]);
  const labels = new Set(all.flatMap(labelsOf));
  const refuse = (cause: string) => new BisonError('BAD_OPTION', `finetune: ${cause}.`);
  if (task === 'ner' && labels.size === 0)
    throw refuse('no query has an entity, so there is nothing to learn. Tag some with B-type');
  if (task === 'intent' && labels.size === 1)
    throw refuse(`every query has the intent ${quote([...labels][0])}. Give examples of two or more`);
  if (task === 'intent' && labels.size > Math.max(20, all.length / 2)) {
    throw refuse(
      `${all.length} queries have ${labels.size} different intents. Check that the query comes first, and its intent second`,
    );
  }
  if (dev) return { train: all, dev };

  // A typo goes where its correction does, and a label is learned before it is judged.
  const learned = new Set<string>();
  const heldOut = all.map((example, i) => {
    const known = i > 0 && labelsOf(example).every((label) => learned.has(label));
    for (const label of labelsOf(example)) learned.add(label);
    return known && sliceOf(('correction' in example && example.correction) || example.text) === 'choosing';
  });
  return { train: all.filter((_, i) => !heldOut[i]), dev: all.filter((_, i) => heldOut[i]) };
}
