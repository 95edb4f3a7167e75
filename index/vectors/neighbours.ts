import { best, type Scope, type Scored, type TieBreak } from '../ranking.js';
import type { Hnsw } from './hnsw.js';
import type { VectorTable } from './table.js';
import type { Twins } from './twins.js';

/** How many vectors an exact scan scores in the time that the graph takes for each neighbour. */
const SCAN_ADVANTAGE = 16;
/** The graph is asked for more than seems needed, since asking twice costs more. */
const MARGIN = 1.2;
const FASTEST_GROWTH = 4;

/** Every eligible document from `firstDoc` on. */
export function eligibleFrom(firstDoc: number, { mask }: Scope): number[] {
  const found: number[] = [];
  for (let doc = firstDoc; doc < mask.length; doc++) if (mask[doc] === 1) found.push(doc);
  return found;
}

/** The n of these documents whose best passages are nearest to the query. */
export function nearestAmong(
  table: VectorTable,
  docs: number[],
  query: Float32Array,
  n: number,
  tieBreak: TieBreak,
): Scored[] {
  const scores = table.scores(query, docs);
  const places = new Int32Array(docs.length);
  for (let i = 0; i < places.length; i++) places[i] = i;
  const nearest = best(places, docs.length, scores, n, (a, b) => tieBreak(docs[a], docs[b]));
  for (const found of nearest) found.doc = docs[found.doc];
  return nearest;
}

/**
 * Asks the graph for more and more passages until they belong to n eligible documents. That deals alike with deleted
 * documents, filters and long documents. It gives up, with undefined, once a scan would be cheaper.
 */
export function searchGraph(
  { graph, table, twins }: { graph: Hnsw; table: VectorTable; twins: Twins },
  query: Float32Array,
  n: number,
  { mask, size }: Scope,
): number[] | undefined {
  const eligiblePassages = (size * table.labels) / table.docs;
  for (let k = Math.ceil((MARGIN * n * table.docs) / size); k * SCAN_ADVANTAGE < eligiblePassages;) {
    const found = new Set<number>();
    for (const node of graph.search(query, k)) {
      for (let label = node; label >= 0; label = twins.after(label)) {
        if (mask[table.docOf(label)] === 1) found.add(table.docOf(label));
      }
    }
    if (found.size >= n) return [...found];
    k = Math.ceil(k * Math.min(FASTEST_GROWTH, (MARGIN * n) / found.size));
  }
  return undefined;
}
