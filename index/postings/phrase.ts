import { type EncodedList, PositionsCursor } from './codec.js';
import type { Token } from './tokens.js';

const order = (a: PositionsCursor, b: PositionsCursor) => a.doc - b.doc || a.field - b.field;

/** Keeps the starts from which the cursor's term is `offset` positions on. Both lists ascend. */
function followedBy(starts: number[], { positions, count }: PositionsCursor, offset: number): number[] {
  let next = 0;
  return starts.filter((start) => {
    while (next < count && positions[next] < start + offset) next++;
    return next < count && positions[next] === start + offset;
  });
}

/** The documents, live or not, in which the tokens' terms stand in one field at the tokens' distances. */
export function matchPhrase(tokens: Token[], listOf: (term: string) => EncodedList): number[] {
  const byTerm = new Map<string, PositionsCursor>();
  for (const { word } of tokens) {
    if (byTerm.has(word.term)) continue;
    const cursor = new PositionsCursor(listOf(word.term));
    if (!cursor.next()) return [];
    byTerm.set(word.term, cursor);
  }
  const cursors = [...byTerm.values()];
  const [lead] = cursors;
  const docs: number[] = [];
  do {
    let together = true;
    for (const cursor of cursors) {
      while (order(cursor, lead) < 0) if (!cursor.next()) return docs;
      together &&= order(cursor, lead) === 0;
    }
    if (!together || docs.at(-1) === lead.doc) continue;
    let starts = lead.positions.slice(0, lead.count);
    for (let i = 1; i < tokens.length && starts.length > 0; i++) {
      starts = followedBy(
        starts,
        byTerm.get(tokens[i].word.term) as PositionsCursor,
        tokens[i].position - tokens[0].position,
      );
    }
    if (starts.length > 0) docs.push(lead.doc);
  } while (lead.next());
  return docs;
}
