import { join } from 'node:path';
import { using } from '../../src/cli/shared.js';
import { type Lexicon, takeLexicon } from '../../src/collection/lexicon.js';
import { Schema } from '../../src/collection/schema.js';
import { DEFAULT_SETTINGS } from '../../src/collection/settings.js';
import { type Document, type Qrels, readDocuments } from '../../src/index.js';
import { randomFor, sample } from '../../src/training/random.js';
import type { NumberedTriple } from '../../src/training/triple-set.js';
import { type Dataset, loadDataset } from '../dataset.js';
import { take } from '../texts.js';

/** A data set with everything numbered. */
export interface Task {
  name: string;
  documents: Document[];
  fields: string[];
  lexicon: Lexicon;
  training: Judged;
  /** The dev queries, and then the test queries from `firstTest` on. */
  judged: Judged;
  firstTest: number;
  /** For each training query, BM25's best documents that are not relevant. */
  negatives: number[][];
}

interface Judged {
  queries: string[];
  gains: Map<number, number>[];
}

const MINED_DEPTH = 50;

export async function loadTask(folder: string, work: string): Promise<Task> {
  const [train, ...others] = await Promise.all(['train', 'dev', 'test'].map((split) => loadDataset(folder, { split })));
  const documents = await take(readDocuments(train.corpus), Number.POSITIVE_INFINITY);
  const schema = new Schema(DEFAULT_SETTINGS);
  const lexicon = await takeLexicon(
    documents.map((document) => JSON.stringify(document)),
    schema,
  );
  const numbers = new Map(documents.map((document, n) => [String(schema.id(document)?.value), n]));
  const numbered = ({ queries, qrels }: Dataset): Judged => {
    const relevant = [...(qrels as Qrels)]
      .map(([query, grades]) => ({ query, found: [...grades].filter(([id, grade]) => grade > 0 && numbers.has(id)) }))
      .filter(({ found }) => found.length > 0);
    return {
      queries: relevant.map(({ query }) => queries.get(query) as string),
      gains: relevant.map(({ found }) => new Map(found.map(([id, grade]) => [numbers.get(id) as number, grade]))),
    };
  };
  const [training, dev, test] = [train, ...others].map(numbered);
  const judged = { queries: [...dev.queries, ...test.queries], gains: [...dev.gains, ...test.gains] };
  const negatives: number[][] = [];
  await using(join(work, `${train.name}-fielded`), { create: true, model: 'none' }, async (collection) => {
    await collection.add(documents);
    const queries = training.queries.map((text, n): [string, string] => [String(n), text]);
    for await (const [n, found] of collection.run(queries, { k: MINED_DEPTH, phrases: false })) {
      negatives.push(
        [...found.keys()].map((id) => numbers.get(id) as number).filter((doc) => !training.gains[Number(n)].has(doc)),
      );
    }
  });
  return {
    name: train.name,
    documents,
    fields: schema.settings.searched,
    lexicon,
    training,
    judged,
    firstTest: dev.queries.length,
    negatives,
  };
}

/** A seed's examples, which are the same for every network: queries in turn, each with a positive and a negative. */
export function drawTriples({ training, negatives, documents }: Task, count: number, seed: number): NumberedTriple[] {
  const random = randomFor('triples', seed);
  const order = sample(training.queries.keys(), count, random);
  return Array.from({ length: count }, (_, n) => {
    const query = order[n % order.length];
    const [positive] = sample(training.gains[query].keys(), 1, random);
    return [query, positive, sample(negatives[query], 1, random)[0] ?? Math.floor(random() * documents.length)];
  });
}
