import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';
import { Collection } from '../../dist/src/index.js';

export const project = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const LIBRARY = new URL('../../dist/src/index.js', import.meta.url).href;
export const COMMAND = project('dist/src/cli/main.js');
export const CATALOGUE = project('examples/catalogue.jsonl');

const root = mkdtempSync(join(tmpdir(), 'bison-test-'));
const opened: Collection[] = [];
let paths = 0;

afterAll(async () => {
  await Promise.all(opened.map((collection) => collection.close()));
  rmSync(root, { recursive: true, force: true });
});

/** A path that does not exist yet. */
export const freshPath = () => join(root, String(paths++));

/** Writes files into a new folder, and returns the folder. */
export function folderOf(files: Record<string, string | Buffer>) {
  const folder = freshPath();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const fileOf = (name: string, content: string | Buffer) => join(folderOf({ [name]: content }), name);
export const jsonLines = (records: unknown[]) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
export const catalogue = () =>
  readFileSync(CATALOGUE, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

export async function open(options = {}, folder = freshPath()) {
  const collection = await Collection.open(folder, options);
  opened.push(collection);
  return collection;
}

export async function filled(documents, options = {}, folder = freshPath()) {
  const collection = await open(options, folder);
  await collection.add(documents);
  return collection;
}

export const KEYWORD = { model: 'none' };

export async function ids(collection, query: string, options = {}): Promise<string[]> {
  return (await collection.search(query, options)).hits.map(({ id }) => id);
}

export async function scores(collection, query: string, options = {}): Promise<[string, number][]> {
  return (await collection.search(query, options)).hits.map(({ id, score }) => [id, score]);
}

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const list: T[] = [];
  for await (const item of items) list.push(item);
  return list;
}

/** Starts a program, and gathers what it prints. */
export function start(program: string, args: string[], env = {}, cwd?: string) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  const done = new Promise<{ code: number | null; signal: string | null; stdout: string; stderr: string }>((resolve) =>
    child.on('close', (code, signal) => resolve({ code, signal, ...output })),
  );
  return { child, output, done };
}

export function cli(args: string[], { input = '', env = {} } = {}) {
  const { child, done } = start(process.execPath, [COMMAND, ...args], env);
  child.stdin.on('error', () => {}).end(input);
  return done;
}

export const scriptArgs = (source: string) => [
  '--input-type=module',
  '-e',
  `import { Collection } from '${LIBRARY}';\n${source}`,
];

/** Runs a module that has `Collection` in scope. */
export const script = (source: string, flags: string[] = []) =>
  start(process.execPath, [...flags, ...scriptArgs(source)]);

export function cosine(a: ArrayLike<number>, b: ArrayLike<number>) {
  const dot = (x, y) => Array.from(x).reduce((sum: number, value, i) => sum + (value as number) * y[i], 0) as number;
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}
