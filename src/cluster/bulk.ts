import { BisonError, quote } from '../../index/errors.js';
import type { OnBadRow } from '../formats/source.js';
import type { Many } from '../options.js';
import { type Cluster, causeOf, type Failure, isPassing, Passing } from './cluster.js';
import { recordId } from './fields.js';

/** Characters in one request. */
const BATCH = 2_000_000;
/** Requests that may be under way before the input is made to wait. */
const IN_FLIGHT = 3;

/** A record to write, or else an id to delete. */
export interface Operation {
  id: string;
  record?: object;
}

interface Item {
  id: string;
  lines: string;
}

interface Outcome {
  status: number;
  error?: Failure;
}

export function bulkLines({ id, record }: Operation): string {
  const action = JSON.stringify({ [record ? 'index' : 'delete']: { _id: recordId(id) } });
  return record ? `${action}\n${JSON.stringify(record)}\n` : `${action}\n`;
}

/** Writes things out, and gathers them until they have about `limit` characters. */
export async function* inBatches<T extends { id: string }>(
  things: Many<T>,
  write: (thing: T) => string,
  limit: number,
): AsyncGenerator<Item[]> {
  let batch: Item[] = [];
  let size = 0;
  for await (const thing of things) {
    const lines = write(thing);
    batch.push({ id: thing.id, lines });
    size += lines.length;
    if (size < limit) continue;
    yield batch;
    [batch, size] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

export interface BulkOptions {
  signal?: AbortSignal;
  /** Told of each batch that the cluster has dealt with. */
  onDone?: (count: number) => void;
  /** Told of each document that the cluster will not take. Without it, the rest are sent and then the call fails. */
  onBadRow?: OnBadRow;
}

/**
 * Writes through an alias, so that an index that has gone is not made again without its mapping. Records have their own
 * ids, so sending one twice doubles nothing. It returns the ids that were refused.
 */
export async function sendAll(
  cluster: Cluster,
  alias: string,
  operations: Many<Operation>,
  { signal, onDone, onBadRow }: BulkOptions,
): Promise<string[]> {
  const refused: string[] = [];
  let first: BisonError | undefined;

  async function send(batch: Item[]): Promise<void> {
    let left = batch;
    await cluster.persist(async () => {
      const { items } = await cluster.attempt<{ items: Record<string, Outcome>[] }>({
        method: 'POST',
        path: `/${alias}/_bulk`,
        querystring: { require_alias: true, filter_path: 'items.*.status,items.*.error' },
        bulkBody: left.map(({ lines }) => lines).join(''),
      });
      let cause = '';
      left = left.filter(({ id }, i) => {
        const [{ status, error }] = Object.values(items[i]);
        if (!error) return false;
        if (isPassing(status)) cause = causeOf(error);
        else if (status === 400) refuse(id, error);
        else throw cluster.failure(`a write was refused (${causeOf(error)})`, 'Check the index, and try again');
        return isPassing(status);
      });
      if (left.length > 0) throw new Passing(cause);
    }, signal);
    onDone?.(batch.length);
  }

  function refuse(id: string, failure: Failure): void {
    const error = new BisonError(
      'BAD_DOCUMENT',
      `${cluster.place}: the document ${quote(id)} was refused (${causeOf(failure)}).`,
    );
    first ??= error;
    refused.push(id);
    onBadRow?.(error);
  }

  const sending: Promise<void>[] = [];
  try {
    for await (const batch of inBatches(operations, bulkLines, BATCH)) {
      signal?.throwIfAborted();
      const sent = send(batch);
      // It is awaited some turns later.
      sent.catch(() => {});
      if (sending.push(sent) > IN_FLIGHT) await sending.shift();
    }
    await Promise.all(sending);
  } finally {
    await Promise.allSettled(sending);
  }
  if (first && !onBadRow) {
    const others = refused.length > 1 ? ` So were ${refused.length - 1} more, such as ${quote(refused[1])}.` : '';
    throw new BisonError('BAD_DOCUMENT', `${first.message}${others} The rest were sent; mend these and try again.`);
  }
  return refused;
}
