import { createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { runCommand } from './command.js';
import { printTable } from './report.js';
import { pooledDocuments, take } from './texts.js';

/** Documents of about a kilobyte. Each has a code of its own, so the vocabulary keeps growing as a real one does. */
function* recombined(sentences: string[], bytes: number): Generator<string> {
  let seed = 1;
  const sentence = () => {
    seed = (seed * 48271) % 2147483647;
    return sentences[seed % sentences.length];
  };
  for (let id = 0, written = 0; written < bytes; id++) {
    let text = `Reference r${id.toString(36)}.`;
    while (text.length < 800) text += ` ${sentence()}`;
    const line = `${JSON.stringify({ id, title: sentence().slice(0, 80), text, year: 1950 + (id % 75) })}\n`;
    written += Buffer.byteLength(line);
    yield line;
  }
}

export async function measureScale(corpus: string, megabytes: number[], work: string): Promise<void> {
  const sentences = (await take(pooledDocuments(corpus), 50_000)).flatMap(({ text }) => text.split(/(?<=\.) /));
  const [file, index] = [join(work, 'input.jsonl'), join(work, 'index')];
  const run = (...args: string[]) => runCommand([...args, '--index', index], ['--max-old-space-size=512']);

  const rows: string[][] = [];
  for (const size of megabytes) {
    await pipeline(recombined(sentences, size * 1e6), createWriteStream(file));
    const steps = [
      await run('index', file, '--model', 'none'),
      await run('index', file),
      await run('search', sentences[0].slice(0, 40)),
      await run('search', sentences[0].slice(0, 40), '--filter', '{"year":1999}'),
      await run('check'),
    ];
    const info = JSON.parse((await run('info', '--json')).output);
    rows.push([
      `${size} MB`,
      String(info.documents),
      `${Math.round(info.bytes / 1e6)} MB`,
      ...steps.map(({ cell }) => cell),
    ]);
    await rm(index, { recursive: true });
  }
  printTable('Each command in a new process: time, and peak resident memory', [
    ['input', 'documents', 'index', 'index', 'index again', 'search', 'filtered search', 'check'],
    ...rows,
  ]);
}
