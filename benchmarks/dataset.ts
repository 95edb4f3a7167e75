import { existsSync, readdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { findIn } from '../src/formats/documents.js';
import { BisonError, type Qrels, readQrels, readQueries } from '../src/index.js';

export interface Dataset {
  name: string;
  /** What `readDocuments` takes. */
  corpus: string;
  /** The judged queries, or all of them for a split whose judgments are secret. */
  queries: Map<string, string>;
  qrels?: Qrels;
}

export interface DatasetOptions {
  split?: string;
  queries?: string;
  qrels?: string;
}

/** MS MARCO's own names, such as queries.dev.small.tsv and msmarco-docdev-qrels.tsv. Its test judgments are secret. */
function msmarcoFile(folder: string, kind: 'queries' | 'qrels', split = 'dev'): string | undefined {
  const stems = [
    `${kind}.${split}.small`,
    `${kind}.${split}`,
    `${kind}.${split}-passage`,
    `msmarco-doc${split}-${kind}`,
  ];
  return findIn(
    folder,
    stems.flatMap((stem) => [`${stem}.tsv`, `${stem}.txt`]),
  );
}

/** Finds the queries and judgments in a BEIR or MS MARCO folder. */
export async function loadDataset(corpus: string, options: DatasetOptions): Promise<Dataset> {
  const { split } = options;
  const queriesFile = options.queries ?? findIn(corpus, ['queries.jsonl']) ?? msmarcoFile(corpus, 'queries', split);
  const qrelsFile =
    options.qrels ?? findIn(corpus, [`qrels/${split ?? 'test'}.tsv`]) ?? msmarcoFile(corpus, 'qrels', split);
  if (!queriesFile) {
    throw new BisonError(
      'BAD_FILE',
      `${corpus}: there are no queries for this split. Choose one with --split, or give --queries.`,
    );
  }
  if (!qrelsFile && existsSync(join(corpus, 'qrels'))) {
    const splits = readdirSync(join(corpus, 'qrels')).join(', ');
    throw new BisonError(
      'BAD_FILE',
      `${corpus}: there are no judgments for this split. Choose with --split from ${splits}.`,
    );
  }
  const qrels = qrelsFile ? await readQrels(qrelsFile) : undefined;
  const queries = new Map([...(await readQueries(queriesFile))].filter(([id]) => qrels?.has(id) ?? true));
  return { name: basename(resolve(corpus)), corpus, queries, qrels };
}
