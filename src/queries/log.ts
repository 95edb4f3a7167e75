import { z } from 'zod';
import { BisonError } from '../../index/errors.js';
import { overdue, pause } from '../../index/pace.js';
import type { LoggedQuery } from '../formats/query-log.js';
import { LIMITS } from '../limits.js';
import type { Many } from '../options.js';
import type { TaskOptions } from '../task.js';
import { queryKey } from '../training/held-out.js';

/** What became of a query log's rows. */
export interface LogIntake {
  rows: number;
  /** The distinct queries that were kept. */
  queries: number;
  /** Rows whose query is empty or too long, or has a count of 0. */
  unusable: number;
  /** Rows with a new query after the limit was reached. */
  overLimit: number;
}

const row = z.union([
  z.string().transform((query) => ({ query, count: 1 })),
  z.object({ query: z.string(), count: z.number().nonnegative().default(1) }),
]);

/** A log's distinct queries. Each is there once more for every tenfold of its count, so that a few do not drown the rest. */
export async function gatherLog(
  given: Many<string | LoggedQuery>,
  { signal, onProgress }: TaskOptions,
): Promise<{ texts: string[]; input: LogIntake }> {
  const log = new Map<string, Required<LoggedQuery>>();
  const input = { rows: 0, queries: 0, unusable: 0, overLimit: 0 };
  for await (const value of given) {
    const { data } = row.safeParse(value);
    input.rows++;
    if (!data)
      throw new BisonError('BAD_OPTION', `pretrain: query ${input.rows} is neither a string nor { query, count? }.`);
    const key = data.query.length > LIMITS.exampleLength || data.count === 0 ? '' : queryKey(data.query);
    const known = log.get(key);
    if (key === '') input.unusable++;
    else if (known) known.count += data.count;
    else if (log.size === LIMITS.loggedQueries) input.overLimit++;
    else log.set(key, { query: data.query.trim().replace(/\s+/g, ' '), count: data.count });
    if (!overdue()) continue;
    onProgress?.({ stage: 'reading', done: input.rows });
    await pause(signal);
  }
  if (log.size === 0) throw new BisonError('BAD_OPTION', 'pretrain: the log has no queries. Give one on each line.');
  const texts = [...log.values()].flatMap(({ query, count }) =>
    Array(1 + Math.floor(Math.log10(Math.max(1, count)))).fill(query),
  );
  return { texts, input: { ...input, queries: log.size } };
}
