import { connect, Index, rerankers, type Table } from '@lancedb/lancedb';
import {
  Table as ArrowTable,
  Field,
  FixedSizeList,
  Float32,
  makeData,
  makeVector,
  Utf8,
  vectorFromArray,
} from 'apache-arrow';

const TABLE = 'documents';
const COLUMNS = ['id', 'text'];
const reranker = await rerankers.RRFReranker.create();

/** A table with both its indexes. The graph is built with less care than by default, which is quicker. */
export async function build(folder: string, documents: { id: string; text: string }[], vectors: Float32Array) {
  const type = new FixedSizeList(vectors.length / documents.length, new Field('item', new Float32(), true));
  const child = makeData({ type: new Float32(), data: vectors });
  const column = (name: 'id' | 'text') =>
    vectorFromArray(
      documents.map((document) => document[name]),
      new Utf8(),
    );
  const vector = makeVector(makeData({ type, length: documents.length, child }));
  const rows = new ArrowTable({ id: column('id'), text: column('text'), vector });
  const table = await (await connect(folder)).createTable(TABLE, rows, { mode: 'overwrite' });
  await table.createIndex('text', { config: Index.fts() });
  const config = Index.hnswSq({ distanceType: 'dot', numPartitions: 1, m: 16, efConstruction: 64 });
  await table.createIndex('vector', { config });
}

export const open = async (folder: string): Promise<Table> => (await connect(folder)).openTable(TABLE);

function nearest(table: Table, vector: Float32Array, breadth?: number | null) {
  const query = table.query().nearestTo(vector).distanceType('dot');
  return breadth ? query.ef(breadth) : query;
}

/** Fuses `depth` hits from each index. */
export function hybrid(
  table: Table,
  query: string,
  vector: Float32Array,
  depth = 10,
  breadth?: number,
): Promise<{ id: string }[]> {
  return nearest(table, vector, breadth)
    .fullTextSearch(query)
    .fastSearch()
    .rerank(reranker)
    .select(COLUMNS)
    .limit(depth)
    .toArray();
}

/** The share of an exact scan's top ten that the graph finds at each breadth. */
export async function recalls(table: Table, vector: Float32Array, breadths: (number | null)[]): Promise<number[]> {
  const queries = [
    nearest(table, vector).bypassVectorIndex(),
    ...breadths.map((breadth) => nearest(table, vector, breadth)),
  ];
  const [exact, ...found] = await Promise.all(
    queries.map(async (query) => new Set((await query.select(['id']).limit(10).toArray()).map(({ id }) => id))),
  );
  return found.map((ids) => ids.intersection(exact).size / exact.size);
}

export function keyword(table: Table, query: string): Promise<{ id: string }[]> {
  return table.query().fullTextSearch(query).fastSearch().select(COLUMNS).limit(10).toArray();
}
