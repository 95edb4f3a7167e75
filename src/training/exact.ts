import { best } from '../../index/ranking.js';
import { pack } from '../../index/vectors/blocks.js';
import { VectorTable } from '../../index/vectors/table.js';
import { ndcgOf } from '../metrics/measures.js';

const DEPTH = 10;

/** Each query's nDCG@10 when it is ranked against all of the documents, each of which has one vector. */
export function exactNdcg(queries: Float32Array[], documents: Float32Array[], gains: Map<number, number>[]): number[] {
  const table = new VectorTable(documents[0].length);
  table.append({ counts: new Int32Array(documents.length).fill(1), vectors: pack(documents) });
  const docs = [...documents.keys()];
  const places = Int32Array.from(docs);
  return queries.map((query, i) => {
    const top = best(places, docs.length, table.scores(query, docs), DEPTH, (a, b) => a - b);
    return ndcgOf(
      top.map(({ doc }) => doc),
      gains[i],
      DEPTH,
    );
  });
}
