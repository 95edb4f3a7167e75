import { z } from 'zod';
import { BisonError, exceeded, quote } from '../index/errors.js';
import { LIMITS } from './limits.js';

export type Many<T> = Iterable<T> | AsyncIterable<T>;

export const callback = z.custom((value) => typeof value === 'function', 'expected a function').optional();
export const threads = z.int().positive().max(1024).optional();
export const iterable = z.custom(
  (value) => typeof value === 'object' && value !== null && (Symbol.iterator in value || Symbol.asyncIterator in value),
  'expected an array or another iterable; a file needs its reader',
);

/** Checks a call's options, and names the first that is unknown or wrong. */
export function parseOptions<Shape extends z.ZodRawShape, Schema extends z.ZodObject<Shape>>(
  call: string,
  schema: Schema,
  options: unknown,
): z.output<Schema> {
  const { data, error } = schema.safeParse(options, { reportInput: true });
  if (!error) return data;
  const [issue] = error.issues;
  const cause =
    issue.code === 'unrecognized_keys'
      ? `there is no option ${quote(issue.keys[0])}. The options are ${Object.keys(schema.shape).join(', ')}`
      : `${issue.path.join('.') || 'the options'} cannot be ${quote(issue.input)} (${issue.message.replace(/^[^:]*: /, '')})`;
  throw new BisonError('BAD_OPTION', `${call}: ${cause}.`);
}

export function checkQuery(call: string, text: unknown): string {
  if (typeof text !== 'string')
    throw new BisonError('BAD_OPTION', `${call}: the query cannot be ${quote(text)}. Give a string.`);
  if (text.length > LIMITS.queryLength) throw exceeded(call, "the query's length", LIMITS.queryLength, 'Shorten it');
  return text;
}
