import { overdue, pause } from '../pace.js';
import { type EncodedList, PostingsWriter } from './codec.js';
import { type FieldTokens, lengthOf, type Word } from './tokens.js';

export interface InvertedBatch {
  words: Word[];
  /** Each term's encoded postings, in order of term. A list is valid until the next one is taken. */
  lists: Iterable<EncodedList & { term: string }>;
}

/** Turns documents, numbered from `firstDoc`, into postings, by a counting sort of their tokens on the term. */
export async function invert(documents: FieldTokens[][], firstDoc: number): Promise<InvertedBatch> {
  const texts = documents.flatMap((fields, i) =>
    fields.map(({ field, tokens }) => ({ doc: firstDoc + i, field, tokens, length: lengthOf(tokens) })),
  );
  const total = texts.reduce((sum, { tokens }) => sum + tokens.length, 0);

  const termNumbers = new Map<string, number>();
  const termOfWord = new Map<Word, number>();
  const termOfToken = new Int32Array(total);
  const counts: number[] = [];
  let next = 0;
  for (const { tokens } of texts) {
    for (const { word } of tokens) {
      let term = termOfWord.get(word);
      if (term === undefined) {
        term = termNumbers.get(word.term) ?? counts.push(0) - 1;
        termNumbers.set(word.term, term);
        termOfWord.set(word, term);
      }
      counts[term]++;
      termOfToken[next++] = term;
    }
    if (overdue()) await pause();
  }

  const ends = new Int32Array(counts.length);
  for (let term = 1; term < counts.length; term++) ends[term] = ends[term - 1] + counts[term - 1];
  const textOf = new Int32Array(total);
  const positions = new Int32Array(total);
  next = 0;
  for (const [text, { tokens }] of texts.entries()) {
    for (const { position } of tokens) {
      const slot = ends[termOfToken[next++]]++;
      textOf[slot] = text;
      positions[slot] = position;
    }
  }

  function* lists() {
    const writer = new PostingsWriter();
    for (const term of [...termNumbers.keys()].sort()) {
      const number = termNumbers.get(term) as number;
      writer.begin();
      for (let from = ends[number] - counts[number], to = from; from < ends[number]; from = to) {
        while (to < ends[number] && textOf[to] === textOf[from]) to++;
        const { doc, field, length } = texts[textOf[from]];
        writer.add(doc, field, length, positions, from, to);
      }
      yield { term, ...writer.end() };
    }
  }
  return { words: [...termOfWord.keys()], lists: lists() };
}
