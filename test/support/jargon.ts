import { sliceOf } from '../../dist/src/training/held-out.js';
import { seeded } from './random.js';

/*
 * A shop whose customers have their own word for everything: they type w100 for w0, w101 for w1, and so on. A document
 * is about two things, and a query adds one word of chatter. An untrained ranker can do nothing with that.
 */
const THINGS = 20;

const pairs = Array.from({ length: THINGS }, (_, a) => Array.from({ length: a }, (_, b) => [a, b])).flat();

export const DOCUMENTS = pairs.map(([a, b], n) => ({
  id: `d${n}`,
  title: `w${a} w${b}`,
  text: `w${30 + (n % 7)} w${40 + (n % 31)}`,
}));

export const askFor = (n: number, chatter = '') => `w${100 + pairs[n][0]} w${100 + pairs[n][1]} ${chatter}`.trim();

export function clickLog(rows: number, seed = 1) {
  const random = seeded(seed);
  return Array.from({ length: rows }, () => {
    const n = Math.floor(random() * pairs.length);
    return { query: askFor(n, `w${150 + Math.floor(random() * 50)}`), id: `d${n}` };
  });
}

export const inSlice =
  (slice: string) =>
  ({ query }) =>
    sliceOf(query) === slice;

/** The share of the documents that come first for a query in jargon which no log has. */
export async function accuracy(collection, mode = undefined) {
  let right = 0;
  for (const [n, { id }] of DOCUMENTS.entries()) {
    if ((await collection.search(askFor(n), { k: 1, mode })).hits[0]?.id === id) right++;
  }
  return right / DOCUMENTS.length;
}

/** What the tiny model needs to learn anything in a second or two. */
export const QUICK = { learningRate: 0.01, epochs: 12, batchSize: 32 };

/** Clicks as MS MARCO's text triples. */
export function triplesText(rows: number) {
  const textOf = (n) => `${DOCUMENTS[n].title} ${DOCUMENTS[n].text}`;
  return clickLog(rows)
    .map(({ query, id }, i) => `${query}\t${textOf(Number(id.slice(1)))}\t${textOf((37 * i) % DOCUMENTS.length)}\n`)
    .join('');
}
