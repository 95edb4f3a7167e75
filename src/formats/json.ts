import { JSONParser } from '@streamparser/json';
import { BisonError, exceeded, reason } from '../../index/errors.js';
import { LIMITS } from '../limits.js';
import type { OnBadRow, Placed } from './source.js';
import { badFile, lineBatches, lineOf, type TextFile } from './text.js';

/** A title in brackets above a table is not an array: an array of records opens with "[{", or is empty. */
export function isJson({ name, head }: TextFile): boolean {
  return /\.(jsonl?|ndjson)(\.gz)?$/i.test(name) || /^\s*(\{|\[\s*[{\]])/.test(head);
}

/** The records of JSON Lines, or of one JSON array. */
export function jsonRecords(file: TextFile, onBadRow: OnBadRow, confidential = false): AsyncIterable<Placed> {
  // A parser's own account quotes the text.
  const explain = confidential ? () => 'a syntax error' : reason;
  if (/^\s*\{\s*$/.test(file.head.trimStart().split('\n', 1)[0])) {
    throw badFile(
      file.name,
      'an object is spread over several lines',
      'Give one array of the records, with nothing round it, or one record on each line',
    );
  }
  return /^\s*\[\s*[{\]"]/.test(file.head) ? arrayItems(file, explain) : jsonLines(file, onBadRow, explain);
}

async function* jsonLines(file: TextFile, onBadRow: OnBadRow, explain: typeof reason): AsyncGenerator<Placed> {
  for await (const lines of lineBatches(file)) {
    for (const { text, line } of lines) {
      const place = lineOf(file, line);
      let value: unknown;
      try {
        value = JSON.parse(text);
      } catch (error) {
        onBadRow(
          badFile(
            place,
            `this is not JSON (${explain(error)})`,
            'Put one whole object on each line, or all of them in one array',
          ),
        );
        continue;
      }
      yield { place, value };
    }
  }
}

/** A syntax error leaves no way to find the next item, so it always stops the reading. */
async function* arrayItems(file: TextFile, explain: typeof reason): AsyncGenerator<Placed> {
  const parser = new JSONParser({ paths: ['$.*'], keepStack: false, stringBufferSize: 1 << 16 });
  const ready: Placed[] = [];
  let items = 0;
  let unfinished = 0;
  const placeOf = (item: number) => `${file.name}, item ${item}`;
  parser.onValue = ({ value }) => {
    ready.push({ place: placeOf(++items), value });
    unfinished = 0;
  };
  const broken = (cause: string) => badFile(placeOf(items + 1), `this is not JSON (${cause})`, 'Mend the array there');
  parser.onError = (error) => {
    // The parser reports what its own handler throws a second time.
    throw error instanceof BisonError ? error : broken(explain(error));
  };
  for await (const chunk of file.chunks) {
    parser.write(chunk);
    if (unfinished > LIMITS.documentSize) {
      throw exceeded(placeOf(items + 1), "the item's size in characters", LIMITS.documentSize, 'Split it into several');
    }
    if (ready.length === 0) unfinished += chunk.length;
    yield* ready.splice(0);
  }
  if (!parser.isEnded) throw broken('the array is never closed');
}
