import type { Condition, Range } from '../../index/filters/filter.js';
import { extent } from '../../index/filters/values.js';
import { fieldName, keyOf } from './fields.js';

/** A query in the cluster's own language. */
export type Dsl = Record<string, unknown>;

export const anyOf = (should: Dsl[]): Dsl =>
  should.length === 1 ? should[0] : { bool: { should, minimum_should_match: 1 } };

function range({ path, scale, low, high, excluded }: Range): Dsl {
  const bound = (operator: string, edge: number) =>
    Number.isFinite(edge) && { [excluded.includes(edge) ? operator : `${operator}e`]: edge };
  // A number could otherwise be read as a year.
  const format = scale === 'date' ? 'epoch_millis' : undefined;
  return { range: { [fieldName(scale, path)]: { ...bound('gt', low), ...bound('lt', high), format } } };
}

/** Says a checked filter in the cluster's language. What a filter means is decided by `parseFilter` and `extent`. */
export function dslOf(condition: Condition): Dsl {
  switch (condition.kind) {
    case 'and':
      return condition.parts.length === 1
        ? dslOf(condition.parts[0])
        : { bool: { filter: condition.parts.map(dslOf) } };
    case 'or':
      return condition.parts.length === 0 ? { match_none: {} } : anyOf(condition.parts.map(dslOf));
    case 'not':
      return { bool: { must_not: dslOf(condition.part) } };
    case 'exists':
      return { exists: { field: fieldName('value', condition.path) } };
    case 'range':
      return range(condition);
    case 'in': {
      const { path, values } = condition;
      const dates = values
        .map(extent)
        .flatMap((span) =>
          span?.scale === 'date'
            ? [range({ kind: 'range', path, scale: 'date', low: span.first, high: span.last, excluded: [] })]
            : [],
        );
      return anyOf([{ terms: { [fieldName('value', path)]: values.map(keyOf) } }, ...dates]);
    }
  }
}
