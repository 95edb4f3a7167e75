import { z } from 'zod';
import { scratchDatabase } from '../../../index/connection.js';
import { numberOf } from '../../../index/documents.js';
import { BisonError } from '../../../index/errors.js';
import { overdue, pause, unlessAborted } from '../../../index/pace.js';
import { Store } from '../../../index/store.js';
import type { Click } from '../../formats/clicks.js';
import { LIMITS } from '../../limits.js';
import type { Qrels } from '../../metrics/evaluate.js';
import { iterable } from '../../options.js';
import type { TaskOptions } from '../../task.js';
import { memoize } from '../../text/memoize.js';
import { queryKey } from '../../training/held-out.js';
import { asId } from '../ids.js';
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

type Row = [query: string, id: unknown, amount: number];

/** Rows are added up in memory, for this many queries and documents at a time. A log repeats most of its own. */
const BUFFERED_PAIRS = 200_000;

function rowOf(given: unknown, n: number): Row {
  const { data, error } = click.safeParse(given);
  if (data) return [data.query, data.id, data.count];
  const { path } = error.issues[0];
  const cause = path.length > 0 ? `its ${path.join()} is missing or wrong` : 'it is not an object';
  throw new BisonError('BAD_OPTION', `train: click ${n}: ${cause}. A click is { query, id, count? }.`);
}

function* judgedRows({ queries, qrels }: Evidence): Generator<Row> {
  for (const [queryId, grades] of qrels ?? []) {
    for (const [id, grade] of grades) yield [queries?.get(queryId) ?? '', id, grade];
  }
}

/** Adds up the rows of a log of any length on disk, and gives the queries that matter most. */
async function takeIn(
  evidence: Evidence,
  store: Store,
  { signal, onProgress }: TaskOptions,
): Promise<{ entries: LogEntry[]; intake: Intake }> {
  const intake = { rows: 0, unknownIds: 0, unusableQueries: 0, rareQueries: 0 };
  using log = scratchDatabase('CREATE TABLE log (key, id, text, amount, PRIMARY KEY (key, id)) WITHOUT ROWID');
  // Clicks add up, with diminishing returns. A grade is a gain already.
  const [merge, merged, gainOf] = evidence.clicks
    ? [(a: number, b: number) => a + b, 'amount + excluded.amount', (count: number) => Math.log2(1 + count)]
    : [Math.max, 'max(amount, excluded.amount)', (grade: number) => Math.max(grade, 0)];
  const upsert = log.sql(
    `INSERT INTO log VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET amount = ${merged}, text = max(text, excluded.text)`,
  );
  const isStored = memoize((id) => numberOf(store, id) !== undefined);
  const buffer = new Map<string, { key: string; amounts: Map<string, number> }>();
  let buffered = 0;
  const flush = async () => {
    for (const [query, { key, amounts }] of buffer) {
      const text = query.trim().replace(/\s+/g, ' ');
      for (const [id, amount] of amounts) upsert.run(key, id, text, amount);
      if (overdue()) await pause(signal);
    }
    buffer.clear();
    buffered = 0;
  };
  const opened = (query: string) => {
    buffered++;
    return { key: queryKey(query), amounts: new Map() };
  };

  for await (const row of evidence.clicks ?? judgedRows(evidence)) {
    intake.rows++;
    const [query, given, amount] = evidence.clicks ? rowOf(row, intake.rows) : (row as Row);
    const id = asId(given);
    const { key, amounts } = buffer.getOrInsertComputed(query.length > LIMITS.queryLength ? '' : query, opened);
    if (key === '') intake.unusableQueries++;
    else if (id === undefined || !isStored(id)) intake.unknownIds++;
    // That a document was not clicked is no evidence against it.
    else if (amount > 0 || !evidence.clicks) {
      const before = amounts.get(id);
      amounts.set(id, before === undefined ? amount : merge(before, amount));
      if (before === undefined) buffered++;
    }
    if (buffered > BUFFERED_PAIRS) await flush();
    if (!overdue()) continue;
    onProgress?.({ stage: 'reading', done: intake.rows });
    await pause(signal);
  }
  await flush();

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
}

/** Reads evidence about the documents of the index in a folder. */
export function readEvidence(evidence: Evidence, folder: string, task: TaskOptions): ReturnType<typeof takeIn> {
  const store = new Store(folder);
  return unlessAborted(takeIn(evidence, store, task), task.signal).finally(() => store.close());
}
