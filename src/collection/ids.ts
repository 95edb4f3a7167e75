import { BisonError, quote } from '../../index/errors.js';

export type Id = string | number;

/** An id as it is stored, or undefined if the value cannot be one. */
export function asId(value: unknown): string | undefined {
  if (Number.isSafeInteger(value)) return String(value);
  // A lone surrogate would not come back from SQLite as it went in.
  return typeof value === 'string' && value.trim() !== '' && !/\p{Cs}/u.test(value) ? value : undefined;
}

export function checkedId(call: string, value: unknown): string {
  const id = asId(value);
  if (id === undefined)
    throw new BisonError('BAD_OPTION', `${call}: ${quote(value)} cannot be an id. Give text or a whole number.`);
  return id;
}

export function checkedIds(call: string, ids: Id | Iterable<Id>): string[] {
  const list = typeof ids === 'object' && ids !== null && Symbol.iterator in ids ? [...ids] : [ids];
  return list.map((id) => checkedId(call, id));
}
