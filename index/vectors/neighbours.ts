import type { Scope } from '../ranking.js';
import type { Hnsw } from './hnsw.js';
import type { VectorTable } from './table.js';
import type { Twins } from './twins.js';

/** A way to find eligible documents among which are the n nearest to a query. It may decline, with undefined. */
export type Neighbours = (query: Float32Array, n: number, scope: Scope) => number[] | undefined;

/** How many vectors an exact scan scores in the time that the graph takes for each neighbour. */
const SCAN_ADVANTAGE = 16;

/** Offers every eligible document from `firstDoc` on. */
export function exactScan(firstDoc: number, docs: number) {
  return ((_query, _n, { mask }) => {
    const found: number[] = [];
    for (let doc = firstDoc; doc < docs; doc++) if (mask[doc] === 1) found.push(doc);
    return found;
  }) satisfies Neighbours;
}

/**
 * Asks the graph for more and more passages until they belong to n eligible documents. That deals alike with deleted
 * documents, filters and long documents. It declines once a scan would be cheaper.
 */
export function graphSearch(graph: Hnsw, table: VectorTable, twins: Twins): Neighbours {
  return (query, n, { mask, size }) => {
    const eligiblePassages = (size * table.labels) / table.docs;
    for (let k = Math.ceil((1.2 * n * table.docs) / size); k * SCAN_ADVANTAGE < eligiblePassages; ) {
      const found = new Set<number>();
      for (const node of graph.search(query, k)) {
        for (let label = node; label >= 0; label = twins.after(label)) {
          if (mask[table.docOf(label)] === 1) found.add(table.docOf(label));
        }
      }
      if (found.size >= n) return [...found];
      k = Math.ceil((1.3 * k * n) / Math.max(found.size, 1));
    }
    return undefined;
  };
}
