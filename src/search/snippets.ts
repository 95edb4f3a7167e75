import type { Word } from '../../index/postings/tokens.js';
import { type FieldText, PAPER_FIELDS, TITLE } from '../text/fields.js';
import type { Span } from '../text/passages.js';
import type { WordWeights } from '../text/weights.js';
import type { Occurrence } from '../text/words.js';
import type { WordClause } from './query.js';

/** A stretch of a document's own text. It holds no markup: escape it as you would any user's text. */
export interface Snippet {
  field: string;
  text: string;
  /** The query's words in `text`, as offsets for `slice`. They are in order and do not overlap. */
  highlights: { start: number; end: number }[];
  /** With `explain`: each word of `text` with its BM25F weight in the document, which steers the network's attention. */
  weights?: { start: number; end: number; weight: number }[];
}

/** A word of the query. */
export type Sought = Pick<WordClause, 'word' | 'weight' | 'prefix'>;

/** In characters. */
const LENGTH = 240;
const LEAD_IN = 60;
/** What lying in the passage nearest to the query is worth, where holding all of the query's words is worth 1. */
const NEAREST_PASSAGE = 0.5;

interface Window {
  source: FieldText;
  start: number;
  end: number;
  score: number;
}

type Match = Occurrence & { clause: Sought };

/** For each match, the share of the query's weight that the window which starts there holds. */
function windows(source: FieldText, matches: Match[], whole: number): Window[] {
  const inside = new Map<Sought, number>();
  let next = 0;
  return matches.map(({ start, clause }) => {
    for (; next < matches.length && matches[next].start < start + LENGTH - LEAD_IN; next++) {
      inside.set(matches[next].clause, (inside.get(matches[next].clause) ?? 0) + 1);
    }
    let score = 0;
    for (const { weight } of inside.keys()) score += weight / whole;
    const left = (inside.get(clause) as number) - 1;
    if (left > 0) inside.set(clause, left);
    else inside.delete(clause);
    const from = Math.max(0, Math.min(start - LEAD_IN, source.text.length - LENGTH));
    return { source, start: from, end: Math.max(from + LENGTH, matches[next - 1].end), score };
  });
}

/** Widens a window to whole words, or at least to whole characters. */
function toWords({ source: { text, tokens }, start, end }: Window): [number, number] {
  const across = (at: number) =>
    tokens.find((token) => token.start < at && at < token.end && token.end - token.start < LEAD_IN);
  const whole = (at: number) => (/[\udc00-\udfff]/.test(text[at] ?? '') ? at + 1 : at);
  return [across(start)?.start ?? whole(start), across(end)?.end ?? whole(end)];
}

/**
 * The part of a document that best shows why it was found: where the query's words are densest, with a preference for
 * the passage that is nearest in meaning. The title serves if it alone has the query's words, or if there is no body.
 */
export function snippetOf(
  fields: FieldText[],
  names: string[],
  clauses: Sought[],
  nearest: Span[],
  weights?: WordWeights,
): Snippet | undefined {
  const byTerm = new Map(clauses.map((clause) => [clause.word.term, clause]));
  const prefix = clauses.find((clause) => clause.prefix);
  const clauseOf = (word: Word) =>
    byTerm.get(word.term) ?? (prefix && word.text.startsWith(prefix.word.text) ? prefix : undefined);
  const whole = clauses.reduce((sum, { weight }) => sum + weight, 0);
  const matchesIn = ({ tokens }: FieldText): Match[] =>
    tokens
      .flatMap((token) => {
        const clause = clauseOf(token.word);
        return clause ? [{ ...token, clause }] : [];
      })
      .sort((a, b) => a.start - b.start);

  const passage = nearest.map(({ source, from, to }) => ({
    field: source.field,
    start: source.pieces.starts[from],
    end: source.pieces.ends[to - 1],
  }));
  const spanIn = ({ field }: FieldText) => passage.find((span) => span.field === field);
  const opening = (source: FieldText): Window => {
    const start = spanIn(source)?.start ?? 0;
    return { source, start, end: start + LENGTH, score: 0 };
  };
  const worth = ({ source, start, end, score }: Window) => {
    const span = spanIn(source);
    return score + (span && start < span.end && end > span.start ? NEAREST_PASSAGE : 0);
  };
  const matching = (sources: FieldText[]) => sources.flatMap((source) => windows(source, matchesIn(source), whole));

  const body = fields.filter(({ field }) => field >= PAPER_FIELDS.length);
  const title = fields.filter(({ field }) => field === TITLE);
  const inBody = matching(body);
  const inTitle = inBody.length > 0 ? [] : matching(title);
  const candidates = inTitle.length > 0 ? inTitle : [...inBody, ...(body.length > 0 ? body : title).map(opening)];
  if (candidates.length === 0) return undefined;
  const best = candidates.reduce((a, b) => (worth(b) > worth(a) ? b : a));

  const [start, end] = toWords(best);
  const highlights: Snippet['highlights'] = [];
  for (const match of matchesIn(best.source)) {
    if (match.start < start || match.start >= end) continue;
    const range = { start: match.start - start, end: Math.min(match.end, end) - start };
    const previous = highlights.at(-1);
    if (previous && range.start <= previous.end) previous.end = Math.max(previous.end, range.end);
    else highlights.push(range);
  }
  const snippet = { field: names[best.source.field], text: best.source.text.slice(start, end), highlights };
  return weights ? { ...snippet, weights: weightsIn(best.source.tokens, start, end, weights) } : snippet;
}

/** In order and apart: of Chinese or Japanese, the characters are given and not their pairs. */
function weightsIn(tokens: Occurrence[], from: number, to: number, weights: WordWeights): Snippet['weights'] {
  let reached = from;
  return tokens.flatMap(({ word, start, end }) => {
    if (start < reached || start >= to) return [];
    reached = end;
    return [
      { start: start - from, end: Math.min(end, to) - from, weight: word.stop ? 0 : (weights.get(word.term) ?? 0) },
    ];
  });
}
