import type { FacetCount } from '../../index/filters/column.js';
import { fieldName, isDigest, keyOf } from './fields.js';
import type { Dsl } from './filter.js';
import type { RemoteIndex } from './remote.js';

interface Bucket {
  key: string;
  doc_count: number;
  typed: { doc_count: number };
}

/** A number or a boolean is indexed as its text, and its path is noted as `typed`. */
function asGiven({ key, typed }: Bucket) {
  if (typed.doc_count === 0) return key;
  return key === 'true' || key === 'false' ? key === 'true' : String(Number(key)) === key ? Number(key) : key;
}

/** The commonest values of these paths among the documents that match. Values too long to show are left out. */
export async function facetsOf(
  remote: RemoteIndex,
  query: Dsl,
  paths: string[],
  limit: number,
): Promise<Record<string, FacetCount[]>> {
  const aggs = paths.map((path, i) => [
    i,
    {
      terms: { field: fieldName('value', path.toLowerCase()), size: limit, exclude: [''], shard_size: 10 * limit },
      aggs: { typed: { filter: { term: { typed: keyOf(path.toLowerCase()) } } } },
    },
  ]);
  const { aggregations } = await remote.search({ query, size: 0, aggs: Object.fromEntries(aggs) });
  const countsOf = (i: number) =>
    (aggregations[i] as { buckets: Bucket[] }).buckets
      .filter(({ key }) => !isDigest(key))
      .map((bucket) => ({ value: asGiven(bucket), count: bucket.doc_count }));
  return Object.fromEntries(paths.map((path, i) => [path, countsOf(i)]));
}
