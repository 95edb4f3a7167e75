import { availableParallelism } from 'node:os';
import { dot, normalize } from '../../index/vectors/arithmetic.js';
import { type Checkpoint, openCheckpoint } from '../model/checkpoint.js';
import type { DownloadOptions } from '../model/hub.js';
import { runInBatches } from '../runtime/batches.js';
import { Pool } from '../runtime/pool.js';
import { Tower } from '../runtime/tower.js';
import type { Features } from '../text/features.js';
import { pairsFor } from '../text/pairs.js';
import type { Statistics } from '../text/weights.js';
import { analyzerFor } from '../text/words.js';
import { type Lexicon, readLexicon, schemaOf, statisticsIn } from './lexicon.js';
import { passagesOf, queryVector } from './passages.js';
import type { Document, Schema } from './schema.js';
import type { Settings } from './settings.js';
import { refuseHead } from './trained.js';

/** Documents are read this many at a time, which bounds the memory and lets other calls' batches in. */
const CHUNK = 100;

type RescorerOptions = Pick<Settings, 'precision' | 'gate'> & DownloadOptions & { threads?: number };

type Chosen = Pick<Settings, 'id' | 'fields'>;

/**
 * Scores documents for a query from their text, with a cross-encoder or a pair of towers. Its workers stay between
 * calls, and do not keep the process alive.
 */
export class Rescorer {
  private readonly pool: Pool;
  private readonly statistics: Statistics;

  private constructor(
    private readonly tower: Tower,
    /** A cross-encoder has none. */
    private readonly queries: Tower | undefined,
    private readonly lexicon: Lexicon,
    threads = availableParallelism(),
  ) {
    this.pool = new Pool(tower.graph, { threads });
    this.statistics = statisticsIn(lexicon);
  }

  static async load(model: string, { precision, gate, threads, ...download }: RescorerOptions): Promise<Rescorer> {
    const checkpoint = await openCheckpoint(model, download);
    const lexicon = await readLexicon(checkpoint.folder);
    if (checkpoint.classifies) {
      const crossEncoder = await Tower.load(checkpoint, { precision, gate: 0, head: 'pairs' });
      return new Rescorer(crossEncoder, undefined, lexicon, threads);
    }
    refuseHead(checkpoint);
    const load = (side: Checkpoint) => Tower.load(side, { precision, gate });
    const documents = await load(checkpoint);
    return new Rescorer(documents, checkpoint.query ? await load(checkpoint.query) : documents, lexicon, threads);
  }

  /** Whether any of these has text that `score` would read. */
  canRead(documents: Document[], of?: Chosen): boolean {
    const schema = this.schemaFor(of);
    return documents.some((document) => schema.texts(document).size > 0);
  }

  /** A cross-encoder's logit or the towers' cosine, for the best part of each document. `of` says what in it is text. */
  async score(query: string, documents: Document[], of?: Chosen): Promise<number[]> {
    const { statistics } = this;
    const schema = this.schemaFor(of);
    const { featurizer, checkpoint } = this.tower;
    const tokens = analyzerFor(schema.settings.language).words(query);
    const vector = this.queries && (await queryVector(this.queries, { text: query, tokens }, statistics));
    const pairs = pairsFor(featurizer.tokenizer, checkpoint.architecture.positions, query);

    const best = async (texts: Features[][]) => {
      const outputs = await runInBatches(texts.flat(), this.pool.run);
      const scores = outputs.map((output) => (vector ? dot(vector, normalize(output)) : output[0]));
      return texts.map(({ length }) => scores.splice(0, length).reduce((a, b) => Math.max(a, b)));
    };
    const scores: number[] = [];
    for (let from = 0; from < documents.length; from += CHUNK) {
      const analyzed = documents.slice(from, from + CHUNK).map((document) => schema.analyze(document));
      const texts = analyzed.map((fields) =>
        vector ? passagesOf({ featurizer, statistics, schema }, fields) : pairs(fields),
      );
      // The vector of no text at all is near to many short queries.
      for (const [i, score] of (await best(texts)).entries())
        scores.push(vector && analyzed[i].length === 0 ? 0 : score);
    }
    return scores;
  }

  async close(): Promise<void> {
    await Promise.all([this.pool.close(), this.queries?.close()]);
  }

  private schemaFor(of?: Chosen): Schema {
    const { lexicon } = this;
    return schemaOf(of ? { ...lexicon, id: of.id, chosen: of.fields } : lexicon, this.tower.checkpoint.fields);
  }
}
