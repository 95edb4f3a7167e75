import { z } from 'zod';
import { BisonError } from '../../index/errors.js';
import { overdue, pause, unlessAborted } from '../../index/pace.js';
import { Schema } from '../collection/schema.js';
import { DEFAULT_SETTINGS } from '../collection/settings.js';
import type { Triple } from '../formats/triples.js';
import { LIMITS } from '../limits.js';
import { BASE_MODEL, openCheckpoint } from '../model/checkpoint.js';
import { iterable, type Many, parseOptions } from '../options.js';
import { downloadOptions, type TaskOptions, taskOptions } from '../task.js';
import type { Change } from '../training/held-out.js';
import { runInto } from '../training/process.js';
import { deadlineOf, type TrainingOptions, trainingOptions } from '../training/recipe.js';
import type { TripleJob } from './triple-job.js';

export interface TrainModelOptions extends TrainingOptions, TaskOptions {
  triples: Many<Triple>;
  /** Where the triples hold ids: each query's text, and the documents. */
  queries?: Map<string, string>;
  documents?: Many<object>;
  /** A new or empty folder for the model. */
  out: string;
  /** The model to start from. Default: the base model. */
  model?: string;
  /** The paper's own form: three layers, raw weights, [CLS] pooling and the sigmoid loss. */
  preset?: 'paper';
}

export interface TrainModelResult {
  /** `truncated` says that the input had more triples than the limit. */
  input: { rows: number; unknownIds: number; truncated: boolean };
  steps: number;
  /** A tenth of the queries are held out, and ranked against all of their triples' passages. */
  ndcg: Change;
}

const trainModelOptions = trainingOptions.extend({
  ...taskOptions.shape,
  triples: iterable,
  queries: z.instanceof(Map).optional(),
  documents: iterable.optional(),
  out: z.string().min(1),
  model: z.string().min(1).default(BASE_MODEL),
  preset: z.literal('paper').optional(),
});

const triple = z.object({ query: z.string(), positive: z.string(), negative: z.string() });

/** Gives each distinct text the next number. */
const numberIn = (numbers: Map<string, number>, text: string) => numbers.getOrInsert(text, numbers.size);

/** Reads the triples, and looks up their texts if they are ids. Only the documents that they name are kept. */
async function gather({ triples, queries, documents, signal, onProgress }: TrainModelOptions) {
  const rows: Triple[] = [];
  let truncated = false;
  for await (const given of triples) {
    const { data } = triple.safeParse(given);
    if (!data)
      throw new BisonError(
        'BAD_OPTION',
        `train: triple ${rows.length + 1} is not three strings: query, positive and negative.`,
      );
    truncated = rows.length === LIMITS.triples;
    if (truncated) break;
    rows.push(data);
    if (!overdue()) continue;
    onProgress?.({ stage: 'reading', done: rows.length });
    await pause(signal);
  }
  if (
    !documents &&
    rows.length > 0 &&
    rows.every(({ positive, negative }) => /^D?\d+ D?\d+$/.test(`${positive} ${negative}`))
  ) {
    throw new BisonError(
      'BAD_OPTION',
      'train: the triples hold ids. Give their texts with --queries and --collection.',
    );
  }

  const bodies = new Map<string, string | undefined>();
  for (const { positive, negative } of rows) {
    for (const cell of [positive, negative]) bodies.set(cell, documents ? undefined : JSON.stringify({ text: cell }));
  }
  const schema = new Schema(DEFAULT_SETTINGS);
  for await (const document of (documents ?? []) as Many<Record<string, unknown>>) {
    const id = String(schema.id(document)?.value);
    if (bodies.has(id)) bodies.set(id, JSON.stringify(Object.fromEntries(schema.texts(document))));
    if (overdue()) await pause(signal);
  }

  const [texts, passages] = [new Map<string, number>(), new Map<string, number>()];
  const numbered = rows.flatMap(({ query, positive, negative }): TripleJob['triples'] => {
    const [text, good, bad] = [queries ? queries.get(query) : query, bodies.get(positive), bodies.get(negative)];
    return text && good && bad ? [[numberIn(texts, text), numberIn(passages, good), numberIn(passages, bad)]] : [];
  });
  return {
    data: { triples: numbered, queries: [...texts.keys()], passages: [...passages.keys()] },
    input: { rows: rows.length, unknownIds: rows.length - numbered.length, truncated },
  };
}

/** Trains both towers on triples, and saves the model. If it is stopped, the same call again resumes. */
export async function trainModel(given: TrainModelOptions): Promise<TrainModelResult> {
  const { signal, out, model, preset } = parseOptions('train', trainModelOptions, given);
  const options = { ...trainingOptions.strip().parse(given), preset };
  const deadline = deadlineOf(options);
  return runInto(out, new URL('./triple-job.js', import.meta.url), given, async () => {
    const { data, input } = await unlessAborted(gather(given), signal);
    if (data.triples.length === 0) {
      throw new BisonError(
        'BAD_OPTION',
        `train: ${input.rows > 0 ? 'no triple has texts for all of its ids' : 'there are no triples'}. Check the input.`,
      );
    }
    const start = (await openCheckpoint(model, downloadOptions(given))).name;
    return { ...data, input, model: start, options, deadline };
  });
}
