import { type Layout, recordBatches } from './columns.js';
import { bareCells } from './headers.js';
import { badFile, openText } from './text.js';

/** A query, a passage that answers it, and one that does not. */
export interface Triple {
  query: string;
  positive: string;
  negative: string;
}

const TRIPLES: Layout = {
  columns: [
    ['query', 'anchor', 'question', 'qid', 'queryid'],
    ['positive', 'pos', 'positivepassage', 'positiveid', 'pospid'],
    ['negative', 'neg', 'negativepassage', 'negativeid', 'negpid'],
  ],
  bare(line) {
    const cells = bareCells(line);
    return cells.length === 3 ? cells : undefined;
  },
  expected: 'a query, a positive and a negative with a tab between each, or JSON or a table with those columns',
  typed: true,
};

/** Streams MS MARCO's triples, or any with a header. Their cells are texts or ids, as the file has them. */
export async function* readTriples(path: string): AsyncGenerator<Triple> {
  using file = await openText(path);
  for await (const batch of recordBatches(file, TRIPLES)) {
    for (const { cells, place } of batch) {
      const [query, positive, negative] = cells.map((cell) => cell.trim());
      if (!query || !positive || !negative) throw badFile(place(), 'a cell is empty', `Expected ${TRIPLES.expected}`);
      yield { query, positive, negative };
    }
  }
}
