import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import autocannon from 'autocannon';
import { using } from '../src/cli/shared.js';
import { type Collection, type Mode, readDocuments } from '../src/index.js';
import { COMMAND } from './command.js';
import type { Dataset } from './dataset.js';
import { median, printTable } from './report.js';

const CLIENTS = 64;
const ROUNDS = 3;
const SECONDS = 5;
/** The pause between one write's answer and the next write, in milliseconds. */
const WRITE_PAUSE = 100;

/** Runs `load` while documents are written one at a time, and counts those. */
async function whileWriting<T>(
  write: (document: object) => Promise<unknown>,
  load: () => Promise<T>,
): Promise<[T, number]> {
  let [loading, writes] = [true, 0];
  const writing = async () => {
    for (; loading; await setTimeout(WRITE_PAUSE))
      await write({ id: `written-${writes++}`, title: `A new thing ${randomUUID()}` });
  };
  const loaded = Promise.try(load).finally(() => {
    loading = false;
  });
  return [(await Promise.all([loaded, writing()]))[0], writes];
}

async function libraryRate(collection: Collection, nextQuery: () => string, mode: Mode): Promise<number> {
  const end = performance.now() + 1000 * SECONDS;
  let done = 0;
  // Searches alone never leave the queue of promises, and the writer's timer would not fire.
  const client = async () => {
    for (; performance.now() < end; done++) await collection.search(nextQuery(), { mode }).then(() => setImmediate());
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
  return done / SECONDS;
}

/** The server's rate beside the library's, each with 64 clients and a writer, in turns. */
export async function measureServer({ name, corpus, queries }: Dataset, work: string): Promise<void> {
  const [base, folder] = [join(work, `${name}-bison`), join(work, `${name}-served`)];
  await using(base, { create: true }, (collection) => collection.add(readDocuments(corpus)));
  rmSync(folder, { recursive: true, force: true });
  cpSync(base, folder, { recursive: true });
  const texts = [...queries.values()];
  let next = 0;
  const nextQuery = () => texts[next++ % texts.length];

  const token = randomUUID();
  const command = [COMMAND, 'serve', '--index', folder, '--port', '0'];
  const server = spawn(process.execPath, command, {
    env: { ...process.env, BISON_TOKEN: token },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const url = /http\S+/.exec(String(await once(server.stdout, 'data')))?.[0] as string;
  let failed = 0;
  const post = async (document: object) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const response = await fetch(`${url}/documents`, { method: 'POST', headers, body: JSON.stringify([document]) });
    await response.text();
    if (!response.ok) failed++;
  };

  const rows: (string | number)[][] = [];
  await using(folder, {}, async (collection) => {
    for (const mode of ['hybrid', 'keyword'] as const) {
      const setupRequest = (request: object) => ({
        ...request,
        path: `/search?${new URLSearchParams({ q: nextQuery(), mode })}`,
      });
      const rounds: number[][] = [];
      // The first round warms both up.
      for (let round = 0; round <= ROUNDS; round++) {
        const library = await whileWriting(
          (document) => collection.add([document]),
          () => libraryRate(collection, nextQuery, mode),
        );
        const [result, writes] = await whileWriting(post, () =>
          autocannon({ url, connections: CLIENTS, duration: SECONDS, requests: [{ setupRequest }] }),
        );
        failed += result.errors + result.non2xx;
        if (round > 0) rounds.push([...library, result['2xx'] / result.duration, writes, result.latency.p99]);
      }
      const medians = rounds[0].map((_, i) => Math.round(median(rounds.map((round) => round[i]))));
      rows.push([mode, ...medians, `${Math.round((100 * medians[2]) / medians[0])}%`, failed]);
    }
  }).finally(() => server.kill());
  printTable(`${name}: ${CLIENTS} clients and a writer; medians of ${ROUNDS} rounds of ${SECONDS} s`, [
    ['', 'library, a second', 'its writes', 'server, a second', 'its writes', 'p99 ms', 'share', 'failed so far'],
    ...rows,
  ]);
}
