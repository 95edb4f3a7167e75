import { CLICKS, type FieldText, ITEM_SEPARATOR, PAPER_FIELDS, TITLE } from './fields.js';
import type { Pieces } from './pieces.js';

export const PASSAGE_TOKENS = 128;

/** The paper's budgets for title, anchor, URL and clicked queries. */
const BUDGETS = [20, 20, 20, 68];
export const TOP_CLICKS = 5;
/** How far back a cut moves to keep a word whole. */
const LONGEST_WORD = 8;

export interface PiecedField extends FieldText {
  pieces: Pieces;
}

/** A run of one field's pieces. */
export interface Span {
  source: PiecedField;
  from: number;
  to: number;
}

const sizeOf = (spans: Span[]) => spans.reduce((sum, { from, to }) => sum + to - from, 0);

/** Where to end a span that may take `room` pieces: between words, if there is a gap nearby. */
function cut({ source: { pieces }, from, to }: Span, room: number): number {
  const limit = from + room;
  if (limit >= to) return to;
  for (let end = limit; end >= Math.max(from, limit - LONGEST_WORD); end--) {
    if (end === 0 || pieces.starts[end] > pieces.ends[end - 1]) return end;
  }
  return limit;
}

/** Moves the start of `rest` into a span of its own. */
function take(rest: Span, room: number): Span {
  const taken = { ...rest, to: cut(rest, room) };
  rest.from = taken.to;
  return taken;
}

function budgetOf({ field, text, pieces }: PiecedField): number {
  if (field !== CLICKS) return BUDGETS[field] ?? 0;
  const end = text.split(ITEM_SEPARATOR, TOP_CLICKS).join(ITEM_SEPARATOR).length;
  return Math.min(BUDGETS[CLICKS], pieces.starts.findLastIndex((start) => start < end) + 1);
}

/** What is left of the title comes before the body, and what is left of the paper's other fields after it. */
function priority({ source: { field } }: Span): number {
  return field === TITLE ? 0 : field >= PAPER_FIELDS.length ? 1 : 2;
}

/**
 * Lays a document's fields, in order of field number, out in passages of at most `room` pieces. The first gives each of
 * the paper's fields its budget; every later one repeats the title. Each piece lands in a passage, up to `limit`
 * passages.
 */
export function layOut(fields: PiecedField[], room: number, limit: number): Span[][] {
  const rests = fields.map((source) => ({ source, from: 0, to: source.pieces.ids.length }));
  let passage: Span[] = [];
  for (const rest of rests) passage.push(take(rest, Math.min(budgetOf(rest.source), room - sizeOf(passage))));
  const title = passage.filter(({ source }) => source.field === TITLE);

  const passages = [passage];
  for (const rest of rests.sort((a, b) => priority(a) - priority(b))) {
    passage.push(take(rest, room - sizeOf(passage)));
    while (rest.from < rest.to && passages.length < limit) {
      passage = [...title, take(rest, room - sizeOf(title))];
      passages.push(passage);
    }
    if (rest.from < rest.to) break;
  }
  return passages.map((spans) =>
    spans.filter(({ from, to }) => from < to).sort((a, b) => a.source.field - b.source.field),
  );
}
