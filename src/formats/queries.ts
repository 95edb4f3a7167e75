import { quote } from '../../index/errors.js';
import { forEachRecord, type Layout, QUERY_IDS } from './columns.js';
import { badFile, lineBatches, lineOf, openText, type TextFile } from './text.js';

const QUERIES: Layout = {
  columns: [
    ['id', ...QUERY_IDS],
    ['text', 'query', 'querytext', 'question', 'title'],
  ],
  bare: (line) => /^ *([^\s"]+) *\t([^\t]*)\t*$/.exec(line)?.slice(1),
  expected: 'an id, a tab and a query on each line, or JSON or a table with the columns id and text',
};

/** TREC's topic files: each <top> has a <num> and a <title>, whose closing tags are optional. */
async function forEachTopic(file: TextFile, use: (cells: string[], place: () => string) => void): Promise<void> {
  let topic = '';
  for await (const lines of lineBatches(file)) {
    for (const { text, line } of lines) {
      const parts = text.split(/<\/top>/i);
      parts[0] = `${topic} ${parts[0]}`;
      topic = parts.pop() as string;
      for (const part of parts) {
        const id = /<num>\s*(?:Number:)?\s*([^\s<]+)/i.exec(part)?.[1];
        const title = /<title>\s*(?:Topic:)?([^<]*)/i.exec(part)?.[1];
        if (!id || title === undefined)
          throw badFile(lineOf(file, line), 'the topic lacks a <num> or a <title>', 'Add it');
        use([id, title], () => lineOf(file, line));
      }
    }
  }
  if (/<top>/i.test(topic)) throw badFile(file.name, 'the last topic is never closed', 'End it with </top>');
}

/** Reads each query's text by its id, from BEIR's JSON Lines, MS MARCO's TSV, TREC topics, or a table with a header. */
export async function readQueries(path: string): Promise<Map<string, string>> {
  const queries = new Map<string, string>();
  const add = ([id, text]: string[], place: () => string) => {
    if (id.trim() === '') throw badFile(place(), 'the query has no id', 'Give it one');
    if (queries.has(id)) throw badFile(place(), `the query id ${quote(id)} is used twice`, 'Give each query its own');
    queries.set(id, text.trim());
  };
  using file = await openText(path);
  await (/^\s*<top>/i.test(file.head) ? forEachTopic(file, add) : forEachRecord(file, QUERIES, add));
  if (queries.size === 0) throw badFile(file.name, 'there are no queries', `Expected ${QUERIES.expected}`);
  return queries;
}
