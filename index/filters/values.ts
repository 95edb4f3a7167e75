import type { Leaf } from '../paths.js';

/** What ranges compare. A value that is not of the kind is NaN. */
export type Scale = 'number' | 'date';

const NUMBER = /^-?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const ISO_DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/;
export const DAY = 86_400_000;

/** A value's place on a scale. A time without a zone is UTC, so a filter means the same on every machine. */
export function measure(value: Leaf, scale: Scale): number {
  if (scale === 'number') return typeof value === 'number' || NUMBER.test(String(value)) ? Number(value) : Number.NaN;
  const [, day, time = '00:00', zone = 'Z'] = ISO_DATE.exec(String(value)) ?? [];
  // Date.parse would take 30 February for a day in March.
  const real = day !== undefined && new Date(day).getUTCDate() === Number(day.slice(8));
  return real ? Date.parse(`${day}T${time}${zone}`) : Number.NaN;
}

/** The stretch of its scale that a value stands for: a date without a time is its whole day. */
export function extent(value: Leaf): { scale: Scale; first: number; last: number } | undefined {
  for (const scale of ['number', 'date'] as const) {
    const first = measure(value, scale);
    if (Number.isNaN(first)) continue;
    return { scale, first, last: scale === 'date' && String(value).length === 10 ? first + DAY - 1 : first };
  }
  return undefined;
}
