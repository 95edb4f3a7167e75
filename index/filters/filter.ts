import { BisonError, exceeded, quote } from '../errors.js';
import type { Leaf } from '../paths.js';
import { extent, type Scale } from './values.js';

export type FilterValue = string | number | boolean | Date | null;
export type FilterBound = number | string | Date;

/** Tests on one field, which must all hold. A list passes if any item does, and `null` stands for no value. */
export interface FieldFilter {
  eq?: FilterValue;
  ne?: FilterValue;
  in?: FilterValue[];
  gt?: FilterBound;
  gte?: FilterBound;
  lt?: FilterBound;
  lte?: FilterBound;
  exists?: boolean;
  not?: FilterValue | FilterValue[] | FieldFilter;
}

/** Field paths and what they must hold. A bare value means `eq`, and a bare list means `in`. */
export interface Filter {
  and?: Filter[];
  or?: Filter[];
  not?: Filter;
  [path: string]: FilterValue | FilterValue[] | FieldFilter | Filter | Filter[] | undefined;
}

export interface Range {
  kind: 'range';
  path: string;
  scale: Scale;
  low: number;
  high: number;
  /** Values that are themselves outside the range, for `gt` and `lt`. */
  excluded: number[];
}

/** A checked filter, in the few forms that a back end has to understand. Paths are lower case. */
export type Condition =
  | { kind: 'and' | 'or'; parts: Condition[] }
  | { kind: 'not'; part: Condition }
  | { kind: 'exists'; path: string }
  | { kind: 'in'; path: string; values: Leaf[] }
  | Range;

const FILTER_LIMITS = { depth: 32, conditions: 1024, values: 100_000 };

const BOUNDS = ['gt', 'gte', 'lt', 'lte'];

function bad(cause: string, remedy: string): BisonError {
  return new BisonError('BAD_FILTER', `filter: ${cause}. ${remedy}.`);
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

/** `undefined` is refused: a tenant that was never set must not turn into no filter at all. */
function leaf(path: string, value: unknown): Leaf {
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
  if (typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return value as Leaf;
  throw bad(`${quote(path)} cannot be compared with ${quote(value)}`, 'Give text, a number, a boolean or a date');
}

function range(path: string, bounds: [string, unknown][]): Range {
  let result: Range | undefined;
  for (const [operator, value] of bounds) {
    const bound = extent(leaf(path, value));
    if (!bound || (result && result.scale !== bound.scale)) {
      throw bad(`${quote(value)} cannot bound ${quote(path)}`, 'Give numbers, or dates such as 2024-02-01');
    }
    result ??= { kind: 'range', path, scale: bound.scale, low: -Infinity, high: Infinity, excluded: [] };
    const edge = operator === 'gte' || operator === 'lt' ? bound.first : bound.last;
    if (operator.startsWith('g')) result.low = Math.max(result.low, edge);
    else result.high = Math.min(result.high, edge);
    if (!operator.endsWith('e')) result.excluded.push(edge);
  }
  return result as Range;
}

/** Checks a filter and reduces it to conditions. */
export function parseFilter(filter: unknown): Condition {
  const spent = { conditions: 0, values: 0 };
  const within = (what: keyof typeof FILTER_LIMITS, count: number) => {
    if (count <= FILTER_LIMITS[what]) return;
    const measured = what === 'depth' ? 'its nesting' : `its number of ${what}`;
    throw exceeded('filter', measured, FILTER_LIMITS[what], 'Simplify it; "in" takes many values at once');
  };

  function anyOf(path: string, values: unknown[]): Condition {
    spent.values += values.length;
    within('values', spent.values);
    const leaves = values.filter((value) => value !== null).map((value) => leaf(path, value));
    const equal: Condition = { kind: 'in', path, values: leaves };
    return values.includes(null)
      ? { kind: 'or', parts: [equal, { kind: 'not', part: { kind: 'exists', path } }] }
      : equal;
  }

  function field(path: string, test: unknown, depth: number): Condition {
    within('depth', depth);
    within('conditions', ++spent.conditions);
    if (!isPlainObject(test)) return anyOf(path, Array.isArray(test) ? test : [test]);
    const entries = Object.entries(test);
    if (entries.length === 0) throw bad(`${quote(path)} has no test`, 'Give a value, or an operator such as "gte"');
    const bounds = entries.filter(([operator]) => BOUNDS.includes(operator));
    const parts = entries.flatMap(([operator, operand]): Condition[] => {
      if (BOUNDS.includes(operator)) return [];
      if (operator === 'eq') return [anyOf(path, [operand])];
      if (operator === 'ne') return [{ kind: 'not', part: anyOf(path, [operand]) }];
      if (operator === 'not') return [{ kind: 'not', part: field(path, operand, depth + 1) }];
      if (operator === 'in' && Array.isArray(operand)) return [anyOf(path, operand)];
      if (operator === 'exists' && typeof operand === 'boolean') {
        return [operand ? { kind: 'exists', path } : { kind: 'not', part: { kind: 'exists', path } }];
      }
      throw bad(
        `${quote({ [operator]: operand })} is not a test for ${quote(path)}`,
        'Use eq, ne, in (a list), gt, gte, lt, lte, exists or not, and name a nested field by its path, as in "metadata.year"',
      );
    });
    return { kind: 'and', parts: bounds.length > 0 ? [...parts, range(path, bounds)] : parts };
  }

  function clause(value: unknown, depth: number): Condition {
    within('depth', depth);
    if (!isPlainObject(value))
      throw bad(`${quote(value)} is not a filter`, 'Give an object such as {"year": {"gte": 2000}}');
    if (Object.keys(value).length === 0) within('conditions', ++spent.conditions);
    const parts = Object.entries(value).map(([key, operand]): Condition => {
      if (key === 'not') return { kind: 'not', part: clause(operand, depth + 1) };
      if (key !== 'and' && key !== 'or') return field(key.toLowerCase(), operand, depth);
      if (!Array.isArray(operand)) throw bad(`"${key}" was given ${quote(operand)}`, 'Give it a list of filters');
      within('conditions', ++spent.conditions);
      return { kind: key, parts: operand.map((part) => clause(part, depth + 1)) };
    });
    return { kind: 'and', parts };
  }

  return clause(filter, 0);
}

/** The conditions that test a field. */
export function leavesOf(condition: Condition): Extract<Condition, { path: string }>[] {
  if ('path' in condition) return [condition];
  return (condition.kind === 'not' ? [condition.part] : condition.parts).flatMap(leavesOf);
}

export function noSuchField(option: string, path: string, known: string[]): BisonError {
  return new BisonError(
    'BAD_FILTER',
    `${option}: no document has had a field ${quote(path)}. Check its spelling; the fields include ${known.slice(0, 20).join(', ')}.`,
  );
}

export function notOnScale({ path, scale }: Range, example?: Leaf): BisonError {
  const others = example === undefined ? '' : `values such as ${quote(example)}, and `;
  return bad(
    `${quote(path)} holds ${others}no ${scale}s`,
    `Index them in the form ${scale === 'number' ? '1234.5' : '2024-02-01'}`,
  );
}
