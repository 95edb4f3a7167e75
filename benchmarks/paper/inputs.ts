import { adjustedFrequency, idf, saturate } from '../../index/postings/bm25.js';
import { Reading } from '../../src/encoder/reading.js';
import { mean } from '../../src/metrics/arithmetic.js';
import { type Features, type Featurizer, shortened } from '../../src/text/features.js';
import { ITEM_SEPARATOR } from '../../src/text/fields.js';
import type { Occurrence } from '../../src/text/words.js';
import { analyzerFor } from '../../src/text/words.js';
import type { Task } from './task.js';

/** The paper's three ablations: weights for pieces and not words, one segment for all fields, and IDF for BM25. */
export type Ablation = 'pieces' | 'union' | 'idf';

export interface Inputs {
  query(text: string): Features;
  documents: Features[];
}

/** BM25 with each piece that the network reads as a term of its own. Pieces have no stop list and no stems. */
function byPiece({ query, documents }: Inputs): Inputs {
  const inner = ({ ids }: Features) => ids.slice(1, -1);
  const frequencies = new Map<number, number>();
  for (const text of documents)
    for (const id of new Set(inner(text))) frequencies.set(id, (frequencies.get(id) ?? 0) + 1);
  const reweigh = (text: Features, averageLength: number): Features => {
    const ids = inner(text);
    const raw = ids.map((id) => {
      const frequency = adjustedFrequency(ids.filter((other) => other === id).length, ids.length, 1, averageLength);
      return idf(frequencies.get(id) ?? 0, documents.length) * saturate(frequency);
    });
    const average = mean(raw);
    return { ...text, weights: [1, ...raw.map((weight) => weight / average), 1] };
  };
  const averageLength = mean(documents.map((text) => inner(text).length));
  return { query: (text) => reweigh(query(text), 5), documents: documents.map((text) => reweigh(text, averageLength)) };
}

/** Each document's first passage, cut at `tokens`. */
export function inputsFor(task: Task, featurizer: Featurizer, tokens: number, ablation?: Ablation): Inputs {
  const reading = new Reading(featurizer, task.lexicon, task.fields, 1);
  const { statistics, schema } = reading;
  const rarities = (words: Occurrence[]) =>
    new Map(words.map(({ word: { term } }) => [term, idf(statistics.documentFrequency(term), statistics.documents)]));
  const query = (text: string) => {
    const words = analyzerFor('english').words(text);
    return (ablation === 'idf' ? featurizer.query({ text, tokens: words }, rarities(words)) : reading.query(text))[0];
  };
  const documents = task.documents.map((document) => {
    const fields = schema.analyze(document);
    if (ablation === 'idf') return featurizer.document(fields, rarities(fields.flatMap((field) => field.tokens)), 1)[0];
    // A field that the statistics do not know has no weight or average length of its own.
    return reading.document(
      ablation === 'union' ? { union: fields.map(({ text }) => text).join(ITEM_SEPARATOR) } : document,
    )[0];
  });
  const inputs = { query, documents: documents.map((text) => shortened(text, tokens)) };
  return ablation === 'pieces' ? byPiece(inputs) : inputs;
}
