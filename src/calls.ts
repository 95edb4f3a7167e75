import { BisonError } from '../index/errors.js';
import { unlessAborted } from '../index/pace.js';

/** The calls that are under way on something that can be closed. */
export class Calls {
  private readonly running = new Set<Promise<unknown>>();
  private closing?: Promise<void>;
  /** Settles when the writes that have been called so far are over. */
  lastWrite: Promise<unknown> = Promise.resolve();

  /** `subject` begins the message for a call that comes too late. */
  constructor(private readonly subject: string) {}

  async track<T>(call: () => Promise<T>): Promise<T> {
    if (this.closing) throw new BisonError('CLOSED', `${this.subject} is closed. Open it again.`);
    const promise = call();
    this.running.add(promise);
    return promise.finally(() => this.running.delete(promise));
  }

  /** Writes take effect in the order of their calls, even if the caller does not wait for each. */
  inOrder<T>(write: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const result = unlessAborted(this.lastWrite, signal).then(write);
    this.lastWrite = Promise.allSettled([this.lastWrite, result]).then(() => {});
    return result;
  }

  /** Waits for the calls under way, and then frees their resources, once. */
  close(free: () => Promise<unknown>): Promise<void> {
    this.closing ??= Promise.allSettled(this.running).then(async () => void (await free()));
    return this.closing;
  }
}

/** Each item's result in order, with up to `width` calls under way. */
export async function* overlapped<T, R>(
  items: Iterable<T>,
  call: (item: T) => Promise<R>,
  width: number,
): AsyncGenerator<R> {
  const started: Promise<R>[] = [];
  for (const item of items) {
    const result = call(item);
    // It is awaited in its turn, or never if the caller stops first.
    result.catch(() => {});
    if (started.push(result) === width) yield await (started.shift() as Promise<R>);
  }
  for (const result of started) yield await result;
}
