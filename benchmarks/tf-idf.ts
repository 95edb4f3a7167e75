import { PostingsCursor } from '../index/postings/codec.js';
import { byBound } from '../index/postings/keyword-index.js';
import { type Clause, maxScore } from '../index/postings/max-score.js';
import { allLists, readPostings } from '../index/postings/segments.js';
import { IndexReader } from '../index/reader.js';
import type { Settings } from '../src/collection/settings.js';
import type { Run } from '../src/index.js';
import { analyzerFor } from '../src/text/words.js';

const damped = (count: number) => 1 + Math.log(count);

/** Cosine TF-IDF with SMART's lnc.ltc weights (Salton and Buckley, 1988), from the postings of a one-field index. */
export async function tfIdfRun(folder: string, queries: Map<string, string>, depth: number): Promise<Run> {
  const reader = new IndexReader<Settings>(folder);
  const run: Run = new Map();
  await reader.read((view) => {
    const { store, manifest, live } = view;
    const analyzer = analyzerFor(manifest.settings.language);
    const squares = new Float64Array(manifest.nextDoc);
    for (const { term, frequencies } of allLists(store, manifest.segments)) {
      if (analyzer.words(term)[0]?.word.stop) continue;
      for (const cursor = new PostingsCursor(frequencies); cursor.next();)
        squares[cursor.doc] += damped(cursor.count) ** 2;
    }

    const clause = (term: string, count: number): Clause => {
      const docs: number[] = [];
      const scores: number[] = [];
      for (
        const cursor = new PostingsCursor(readPostings(store, manifest.segments, term, 'frequencies'));
        cursor.next();
      ) {
        docs.push(cursor.doc);
        scores.push(damped(cursor.count) / Math.sqrt(squares[cursor.doc] || 1));
      }
      const idf = Math.log((live.size + 1) / (docs.length || 1));
      const rounded = Float32Array.from(scores);
      const bound = rounded.reduce((a, b) => Math.max(a, b), 0);
      return { impacts: { docs: Int32Array.from(docs), scores: rounded, idf, bound }, weight: damped(count) * idf };
    };
    for (const [id, text] of queries) {
      const counts = new Map<string, number>();
      for (const { word } of analyzer.words(text))
        if (!word.stop) counts.set(word.term, (counts.get(word.term) ?? 0) + 1);
      const hits = maxScore(
        byBound([...counts].map(([term, count]) => clause(term, count))),
        depth,
        live,
        view.tieBreak,
      );
      run.set(id, new Map(hits.map(({ doc, score }) => [view.idOf(doc), score])));
    }
  });
  await reader.close();
  return run;
}
