import { quote } from '../../index/errors.js';
import type { LabelledSpan } from '../text/spans.js';
import { bareCells } from './table.js';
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
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}ー]/u;
const EXPECTED = 'Expected a token and its tag (O, B-type or I-type) on each line, and a blank line between queries';

function cellsOf(line: string): string[] {
  const tagged = (cells: string[]) => cells.length > 1 && TAG.test(cells[cells.length - 1]);
  const words = line.trim().split(/\s+/);
  // A token may itself be a comma or a quote.
  if (!line.includes('\t') && tagged(words) && !/.[,;]$/.test(words[words.length - 2])) return words;
  const cells = bareCells(line);
  return tagged(cells) ? cells : words;
}

/** Whether a file starts as CoNLL does. */
export function isConll({ head }: TextFile): boolean {
  const lines = head.split(/[\r\n]+/, 30).filter((line) => line.trim() !== '' && !line.startsWith('#'));
  return lines.filter((line) => TAG.test(cellsOf(line).at(-1) as string)).length > lines.length / 2;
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

function sentenceOf(file: TextFile, lines: Line[]): Sentence | undefined {
  const notes = new Map<string, string>();
  const rows: { token: string; prefix?: string; type?: string }[] = [];
  for (const { text, line } of lines) {
    const [note, cells] = [NOTE.exec(text), cellsOf(text)];
    const tag = TAG.exec(cells[cells.length - 1]);
    if (note) notes.set(note[1].toLowerCase(), note[2]);
    if (note || text.startsWith('-DOCSTART-') || (!tag && text.startsWith('#'))) continue;
    const token = cells[cells.length > 2 && cells[0] === String(rows.length + 1) ? 1 : 0];
    if (!tag) throw badFile(lineOf(file, line), `${quote(text.trim())} does not end in a tag`, EXPECTED);
    if (cells.length === 1 || token === '')
      throw badFile(lineOf(file, line), `the tag ${quote(tag[0])} has no token`, EXPECTED);
    rows.push({ token, prefix: tag[1]?.toUpperCase(), type: tag[2] });
  }
  if (rows.length === 0) return undefined;

  const tokens = rows.map(({ token }) => token);
  const joined = tokens.reduce((a, b) => a + (UNSPACED.test(a.slice(-1)) && UNSPACED.test(b[0]) ? '' : ' ') + b);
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
  const header = 1 + opening.findIndex((line) => HEADER.test(line) && !TAG.test(cellsOf(line).at(-1) as string));
  let block: Line[] = [];
  function* finished(): Generator<Sentence> {
    const sentence = sentenceOf(file, block);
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
