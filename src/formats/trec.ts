import { quote } from '../../index/errors.js';
import type { Qrels, Run } from '../metrics/evaluate.js';
import { DOCUMENT_IDS, forEachRecord, type Layout, QUERY_IDS } from './columns.js';
import { badFile, openText } from './text.js';

/** Ids may hold spaces only where tabs part the cells. */
function cellsOf(line: string): string[] {
  const tabbed = line
    .trim()
    .split('\t')
    .map((cell) => cell.trim());
  if (tabbed.length === 3 && !tabbed[0].includes(' ')) return tabbed;
  const spaced = line.trim().split(/\s+/);
  return spaced.length > 1 ? spaced : spaced[0].split(/[,;]/);
}

const QRELS: Layout = {
  columns: [
    [...QUERY_IDS, 'query'],
    DOCUMENT_IDS,
    ['score', 'relevance', 'grade', 'rel', 'label', 'rating', 'judgment', 'judgement'],
  ],
  bare(line) {
    const cells = cellsOf(line);
    return cells.length === 4 ? [cells[0], cells[2], cells[3]] : cells.length === 3 ? cells : undefined;
  },
  expected: '"query 0 document grade", or "query document grade"',
};

const RUN: Layout = {
  columns: [[...QUERY_IDS, 'query'], DOCUMENT_IDS, ['score']],
  bare(line) {
    const cells = cellsOf(line);
    if (cells.length >= 6) return [cells[0], cells[2], cells[4]];
    // MS MARCO's runs have ranks, where less is better.
    return cells.length === 3 && /^\d+$/.test(cells[2]) ? [cells[0], cells[1], `-${cells[2]}`] : undefined;
  },
  expected: '"query Q0 document rank score tag", or "query document rank"',
};

async function readPairs(
  path: string,
  layout: Layout,
  what: 'grade' | 'score',
): Promise<Map<string, Map<string, number>>> {
  const pairs = new Map<string, Map<string, number>>();
  using file = await openText(path);
  await forEachRecord(file, layout, ([query, id, text], place) => {
    // "1,0" is a decimal comma, but "1,000" could be either, and is refused.
    const value = text.trim() === '' ? Number.NaN : Number(text.replace(/,(?!\d{3}$)/, '.'));
    if (!Number.isFinite(value))
      throw badFile(place(), `the ${what} ${quote(text)} is not a number`, `Expected ${layout.expected}`);
    if (query === '' || id === '') throw badFile(place(), 'an id is empty', `Expected ${layout.expected}`);
    const values = pairs.getOrInsertComputed(query, () => new Map());
    if (values.has(id) && (what === 'score' || values.get(id) !== value)) {
      throw badFile(
        place(),
        `the document ${quote(id)} already has a ${what} for the query ${quote(query)}`,
        'Keep one of the two',
      );
    }
    values.set(id, value);
  });
  if (pairs.size === 0 && what === 'grade')
    throw badFile(file.name, 'there are no judgments', `Expected ${layout.expected}`);
  return pairs;
}

/** Reads judgments in TREC, MS MARCO or BEIR form. */
export function readQrels(path: string): Promise<Qrels> {
  return readPairs(path, QRELS, 'grade');
}

/** Reads a run in TREC or MS MARCO form. */
export function readRun(path: string): Promise<Run> {
  return readPairs(path, RUN, 'score');
}
