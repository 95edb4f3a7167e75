import { z } from 'zod';
import { scratchDatabase } from '../../../index/connection.js';
import { BisonError } from '../../../index/errors.js';
import { overdue, pause, unlessAborted } from '../../../index/pace.js';
import { Store } from '../../../index/store.js';
import type { Click } from '../../formats/clicks.js';
import { LIMITS } from '../../limits.js';
import type { Qrels } from '../../metrics/evaluate.js';
import { iterable } from '../../options.js';
import type { TaskOptions } from '../../task.js';
import { queryKey } from '../../training/held-out.js';
import { asId } from '../stage.js';
import type { LogEntry } from './log.js';

/** What to learn from: clicks, or else queries and their judgments. */
export interface Evidence {
  clicks?: Iterable<Click> | AsyncIterable<Click>;
  /** Each query's text, by its id in `qrels`. */
  queries?: Map<string, string>;
  qrels?: Qrels;
}

/** What became of the input's rows. */
export interface Intake {
  rows: number;
  /** Rows whose document the collection does not have. */
  unknownIds: number;
  /** Rows whose query is missing, empty or too long to search for. */
  unusableQueries: number;
  /** Distinct queries that were left out, being the rarest in a log of more pairs than the limit. */
  rareQueries: number;
}

export const evidenceOptions = z.strictObject({
  clicks: iterable.optional(),
  queries: z.instanceof(Map).optional(),
  qrels: z.instanceof(Map).optional(),
});

/** Whether it is either clicks, or both queries and qrels. */
export function isOneKind({ clicks, queries, qrels }: Evidence): boolean {
  return clicks ? !(queries || qrels) : Boolean(queries && qrels);
}

const click = z.object({
  query: z.string(),
  id: z.union([z.string(), z.int()]),
  count: z.number().nonnegative().default(1),
});

async function* rowsOf({
  clicks,
  queries,
  qrels,
}: Evidence): AsyncGenerator<[query: string, id: unknown, amount: number]> {
  for (const [queryId, grades] of qrels ?? []) {
    for (const [id, grade] of grades) yield [queries?.get(queryId) ?? '', id, grade];
  }
  let n = 0;
  for await (const given of clicks ?? []) {
    n++;
    const { data, error } = click.safeParse(given);
    if (error) {
      const cause =
        error.issues[0].path.length > 0
          ? `its ${error.issues[0].path.join()} is missing or wrong`
          : 'it is not an object';
      throw new BisonError('BAD_OPTION', `train: click ${n}: ${cause}. A click is { query, id, count? }.`);
    }
    yield [data.query, data.id, data.count];
  }
}

/** Adds up the rows of a log of any length on disk, and gives the queries that matter most. */
async function takeIn(
  evidence: Evidence,
  store: Store,
  { signal, onProgress }: TaskOptions,
): Promise<{ entries: LogEntry[]; intake: Intake }> {
  const intake = { rows: 0, unknownIds: 0, unusableQueries: 0, rareQueries: 0 };
  const log = scratchDatabase('CREATE TABLE log (key, id, text, amount, PRIMARY KEY (key, id)) WITHOUT ROWID');
  // Clicks add up, with diminishing returns. A grade is a gain already.
  const [merged, gainOf] = evidence.clicks
    ? ['amount + excluded.amount', (count: number) => Math.log2(1 + count)]
    : ['max(amount, excluded.amount)', (grade: number) => Math.max(grade, 0)];
  try {
    for await (const [query, given, amount] of rowsOf(evidence)) {
      intake.rows++;
      const id = asId(given);
      const key = query.length > LIMITS.queryLength ? '' : queryKey(query);
      if (key === '') intake.unusableQueries++;
      else if (id === undefined || !store.sql('SELECT 1 FROM documents WHERE id = ?').get(id)) intake.unknownIds++;
      // That a document was not clicked is no evidence against it.
      else if (amount > 0 || !evidence.clicks) {
        const text = query.trim().replace(/\s+/g, ' ');
        log
          .sql(
            `INSERT INTO log VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET amount = ${merged}, text = max(text, excluded.text)`,
          )
          .run(key, id, text, amount);
      }
      if (!overdue()) continue;
      onProgress?.({ stage: 'reading', done: intake.rows });
      await pause(signal);
    }

    const entries: LogEntry[] = [];
    let pairs = 0;
    const ranked = log.sql(`SELECT max(text), json_group_array(json_array(id, amount)), count(*) FROM log
                            GROUP BY key ORDER BY total(amount) DESC, key`);
    for (const [text, json, count] of ranked.raw().iterate() as Iterable<[string, string, number]>) {
      pairs += count;
      if (pairs > LIMITS.trainingPairs) intake.rareQueries++;
      else entries.push([text, (JSON.parse(json) as [string, number][]).map(([id, amount]) => [id, gainOf(amount)])]);
      if (overdue()) await pause(signal);
    }
    return { entries, intake };
  } finally {
    log.close();
  }
}

/** Reads evidence about the documents of the index in a folder. */
export function readEvidence(evidence: Evidence, folder: string, task: TaskOptions): ReturnType<typeof takeIn> {
  const store = new Store(folder);
  return unlessAborted(takeIn(evidence, store, task), task.signal).finally(() => store.close());
}
