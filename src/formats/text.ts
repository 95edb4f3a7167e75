import { createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { BisonError, exceeded, reason } from '../../index/errors.js';
import { LIMITS } from '../limits.js';

/** Enough to hold a header and the rows above it. */
const HEAD_LENGTH = 1 << 16;

/** A text file that is being read once, from its start. */
export interface TextFile extends Disposable {
  name: string;
  /** Its first few thousand lines, to tell its format by. */
  head: string;
  /** All of it, the head included. */
  chunks: AsyncIterable<string>;
}

export function badFile(place: string, cause: string, remedy: string): BisonError {
  return new BisonError('BAD_FILE', `${place}: ${cause}. ${remedy}.`);
}

export function lineOf(file: { name: string }, line: number): string {
  return `${file.name}, line ${line}`;
}

export function unreadable(name: string, error: unknown): BisonError {
  const code = String((error as NodeJS.ErrnoException).code);
  if (code === 'ENOENT' || code === 'ENOTDIR') return badFile(name, 'there is no such file', 'Check the path');
  if (code === 'EISDIR') return badFile(name, 'this is a folder', 'Name a file in it');
  if (/\.(xlsx?|ods|numbers)$/i.test(name))
    return badFile(name, 'spreadsheets are not read', 'Export it as CSV in UTF-8');
  if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA')
    return badFile(name, 'this is not UTF-8 text', 'Save or convert it as UTF-8');
  if (code.startsWith('Z_')) return badFile(name, `this is not a whole gzip file (${reason(error)})`, 'Fetch it again');
  return badFile(name, `it cannot be read (${reason(error)})`, 'Check the file and its permissions');
}

async function* decode(name: string, bytes: Readable): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const chunk of bytes) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    throw unreadable(name, error);
  }
}

/** Opens a UTF-8 file, gzipped if its name says so. `-` is standard input. */
export async function openText(path: string): Promise<TextFile> {
  const name = path === '-' ? 'standard input' : path;
  const raw = path === '-' ? process.stdin : createReadStream(path);
  // A failure anywhere in the pipeline reaches whoever reads its end.
  const bytes = /\.gz$/i.test(path) ? pipeline(raw, createGunzip({ chunkSize: 1 << 16 }), () => {}) : raw;
  const rest = decode(name, bytes);
  let head = '';
  while (head.length < HEAD_LENGTH) {
    const next = await rest.next();
    if (next.done) break;
    head += next.value;
  }
  async function* chunks() {
    yield head;
    yield* rest;
  }
  return { name, head, chunks: chunks(), [Symbol.dispose]: () => bytes.destroy() };
}

export interface Line {
  text: string;
  line: number;
}

/**
 * The lines that are not blank, a chunk's worth at a time. Only \n ends a line, since MS MARCO's texts hold \r and
 * U+0085, unless the file has \r alone.
 */
export async function* lineBatches(file: TextFile): AsyncGenerator<Line[]> {
  let line = 0;
  let partial = '';
  const ending = file.head.includes('\r') && !file.head.includes('\n') ? '\r' : '\n';
  const numbered = (texts: string[]) =>
    texts
      .map((text) => ({ text: text.endsWith('\r') ? text.slice(0, -1) : text, line: ++line }))
      .filter(({ text }) => /\S/.test(text));
  for await (const chunk of file.chunks) {
    const texts = chunk.split(ending);
    texts[0] = partial + texts[0];
    if (texts[0].length > LIMITS.documentSize) {
      throw exceeded(lineOf(file, line + 1), "the line's length", LIMITS.documentSize, 'Put one record on each line');
    }
    partial = texts.pop() as string;
    yield numbered(texts);
  }
  yield numbered([partial]);
}
