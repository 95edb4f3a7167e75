import type { Ranked } from './fusion.js';

/**
 * The one document that a query names, of those that have it as an identifier. The one whose id is spelt `exact`ly so
 * wins over the others, unless the query is also an ordinary word.
 */
export function namedAmong<Doc>(docs: Doc[], exact: Doc | undefined, ordinary: boolean): Doc | undefined {
  if (exact !== undefined && docs.includes(exact) && !ordinary) return exact;
  const others = docs.filter((doc) => doc !== exact);
  return others.length === 1 ? others[0] : undefined;
}

/** A short number that occurs in the text is more likely a year, a size or a title than someone's row number. */
export const isShortNumber = (text: string) => /^\d{1,4}$/.test(text);

/** Its own legs are left out, since they would be known only when the ranking reached down to it. */
export function withNamedFirst<Doc>(ranked: Ranked<Doc>[], named: Doc | undefined, count: number): Ranked<Doc>[] {
  if (named === undefined) return ranked;
  const score = (ranked[0]?.score ?? 0) + 1;
  const others = ranked.filter(({ doc }) => doc !== named);
  return [{ doc: named, score, identifier: { part: score } }, ...others].slice(0, count);
}
