import { quote } from '../../index/errors.js';
import type { LabelledSpan } from '../text/spans.js';
import { SPACELESS } from '../text/words.js';
import { bareCells } from './headers.js';
import { badFile, type Line, lineBatches, lineOf, type TextFile } from './text.js';

export interface Sentence {
  text: string;
  entities: LabelledSpan[];
  /** What its `# name = value` comments say. */
  notes: Map<string, string>;
  place: string;
}

/** BIO, and the prefixes that BIOES and BILOU add. */
const TAG = /^(?:O|([BIESLU])[-_](\S.*))$/i;
const NOTE = /^#\s*([\w-]+)\s*[=:]\s*(.*?)[\s,;]*$/;
const HEADER = /^\W*(tokens?|words?|id|index)\W.*(tags?|labels?|ner|slots?)\W*$/i;
const EXPECTED = 'Expected a token and its tag (O, B-type or I-type) on each line, and a blank line between queries';

const isTagged = (cells: string[]) => TAG.test(cells[cells.length - 1]);

function cellsOf(line: string): string[] {
  const tagged = (cells: string[]) => cells.length > 1 && isTagged(cells);
  const words = line.trim().split(/\s+/);
  // A token may itself be a comma or a quote.
  if (!line.includes('\t') && tagged(words) && !/.[,;]$/.test(words[words.length - 2])) return words;
  const cells = bareCells(line);
  return tagged(cells) ? cells : words;
}

/** The cells of a file's first lines, less comments. */
function firstRows({ head }: TextFile): string[][] {
  return head
    .split(/[\r\n]+/, 200)
    .filter((line) => line.trim() !== '' && !/^(#|-DOCSTART)/.test(line))
    .map(cellsOf);
}

export function isConll(file: TextFile): boolean {
  const rows = firstRows(file);
  return rows.filter(isTagged).length > rows.length / 2;
}

/** How many columns a file has, and which is the token's: the first, or the second after an index. */
function columnsOf(file: TextFile): { width: number; token: number } {
  const rows = firstRows(file).filter(isTagged);
  const width = Math.max(2, ...rows.map(({ length }) => length));
  return { width, token: width > 2 && rows.every(([first]) => /^\d+$/.test(first)) ? 1 : 0 };
}

/** Where each token is in the text, if it holds those and nothing else. */
function locate(text: string, tokens: string[]): number[] | undefined {
  if (text.replace(/\s/g, '') !== tokens.join('').replace(/\s/g, '')) return undefined;
  let end = 0;
  const starts = tokens.map((token) => {
    const start = text.indexOf(token, end);
    end = start + token.length;
    return start;
  });
  return starts.includes(-1) ? undefined : starts;
}

function sentenceOf(file: TextFile, columns: ReturnType<typeof columnsOf>, lines: Line[]): Sentence | undefined {
  const notes = new Map<string, string>();
  const rows: { token: string; prefix?: string; type?: string }[] = [];
  for (const { text, line } of lines) {
    const cells = cellsOf(text);
    const tag = TAG.exec(cells[cells.length - 1]);
    const comment =
      text.startsWith('#') && !(tag && columns.token === 0 && cells.length === columns.width && !/^# \S+ =/.test(text));
    const note = comment && NOTE.exec(text);
    if (note) notes.set(note[1].toLowerCase(), note[2]);
    if (comment || text.startsWith('-DOCSTART-')) continue;
    const token = cells.slice(0, -1)[columns.token];
    if (!tag) throw badFile(lineOf(file, line), `${quote(text.trim())} does not end in a tag`, EXPECTED);
    // In a numbered row that is otherwise whole, the token was a space.
    if (token === '' && columns.token > 0 && tag[1] === undefined) continue;
    if (!token) throw badFile(lineOf(file, line), `the tag ${quote(tag[0])} has no token`, EXPECTED);
    rows.push({ token, prefix: tag[1]?.toUpperCase(), type: tag[2] });
  }
  if (rows.length === 0) return undefined;

  const tokens = rows.map(({ token }) => token);
  const joined = tokens.reduce(
    (text, token, i) => text + (SPACELESS.test(tokens[i - 1].slice(-1)) && SPACELESS.test(token[0]) ? '' : ' ') + token,
  );
  // The text as it was typed shows where there was no space.
  const text = locate(notes.get('text') ?? '', tokens) ? (notes.get('text') as string) : joined;
  const starts = locate(text, tokens) as number[];
  const entities: LabelledSpan[] = [];
  for (const [i, { token, prefix = 'O', type }] of rows.entries()) {
    const end = starts[i] + token.length;
    const before = rows[i - 1];
    if (type === undefined) continue;
    if ('IEL'.includes(prefix) && before?.type === type && 'BI'.includes(before.prefix as string))
      entities[entities.length - 1].end = end;
    else entities.push({ type, start: starts[i], end });
  }
  return { text, entities, notes, place: lineOf(file, lines[0].line) };
}

/** The queries of a CoNLL file. The tag is the last column, and the token the first, or the second after an index. */
export async function* sentences(file: TextFile): AsyncGenerator<Sentence> {
  const opening = file.head.split(/\r\n|\n|\r/, 30);
  // Whatever is above a header is a title.
  const header = 1 + opening.findIndex((line) => HEADER.test(line) && !isTagged(cellsOf(line)));
  const columns = columnsOf(file);
  let block: Line[] = [];
  function* finished(): Generator<Sentence> {
    const sentence = sentenceOf(file, columns, block);
    block = [];
    if (sentence) yield sentence;
  }
  for await (const lines of lineBatches(file)) {
    for (const line of lines.filter(({ text, line }) => line > header && !/^[\s,;|"]*$/.test(text))) {
      if (line.line - 1 !== block.at(-1)?.line) yield* finished();
      block.push(line);
    }
  }
  yield* finished();
}
