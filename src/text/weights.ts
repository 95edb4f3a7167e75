import { adjustedFrequency, idf, saturate } from '../../index/postings/bm25.js';
import { lengthOf, type Token } from '../../index/postings/tokens.js';
import type { FieldText } from './fields.js';

/** The collection statistics that word weights are taken against. */
export interface Statistics {
  documents: number;
  documentFrequency(term: string): number;
  /** By field number. A field that is missing here counts as being of average length. */
  fields: { weight: number; averageLength: number }[];
}

/** Each term's weight in one text. A stop word has none. */
export type WordWeights = Map<string, number>;

const AVERAGE_QUERY_LENGTH = 4;

function accumulate(frequencies: WordWeights, tokens: Token[], weight: number, averageLength?: number): void {
  const length = lengthOf(tokens);
  const each = adjustedFrequency(1, length, weight, averageLength || length);
  for (const { word } of tokens) {
    if (!word.stop) frequencies.set(word.term, (frequencies.get(word.term) ?? 0) + each);
  }
}

function weigh(frequencies: WordWeights, statistics: Statistics): WordWeights {
  for (const [term, frequency] of frequencies) {
    frequencies.set(term, idf(statistics.documentFrequency(term), statistics.documents) * saturate(frequency));
  }
  return frequencies;
}

/** The paper's inherent query BM25: the query is scored as if it were a one-field document. */
export function queryWeights(tokens: Token[], statistics: Statistics): WordWeights {
  const frequencies: WordWeights = new Map();
  accumulate(frequencies, tokens, 1, AVERAGE_QUERY_LENGTH);
  return weigh(frequencies, statistics);
}

/** The paper's inherent document BM25F: frequencies are summed over the fields before they saturate. */
export function documentWeights(fields: FieldText[], statistics: Statistics): WordWeights {
  const frequencies: WordWeights = new Map();
  for (const { field, tokens } of fields) {
    const known = statistics.fields.at(field);
    accumulate(frequencies, tokens, known?.weight ?? 1, known?.averageLength);
  }
  return weigh(frequencies, statistics);
}
