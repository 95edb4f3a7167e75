import { writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { searchBreadth } from '../../index/vectors/hnsw.js';
import { using } from '../../src/cli/shared.js';
import type { Collection, Mode } from '../../src/index.js';
import { COMMAND, runNode } from '../command.js';
import { median, percentile, printTable, timed, timeEach } from '../report.js';
import { type Contest, type Entrant, printRace, quickest, share } from './contest.js';
import { PEER_ENV, PEERS, Peer } from './peer.js';

const QUERIES = 2000;
/** A turn's first query meets cold caches, so turns are long enough to keep those out of the 99th percentile. */
const TURN = 250;
const CLIENTS = 64;
const RECALL_QUERIES = 50;

type Searcher = [name: string, times: (queries: string[]) => Promise<number[]>];

/** Half of the queries warm each system up and the others are timed, in turns. So no answer is ever repeated. */
async function printLatency(title: string, all: string[], searchers: Searcher[]): Promise<void> {
  const [warmUp, queries] = [0, 1].map((half) => all.slice(0, QUERIES).filter((_, i) => i % 2 === half));
  for (const [, search] of searchers) await search(warmUp);
  const times = searchers.map((): number[] => []);
  for (let from = 0; from < queries.length; from += TURN) {
    for (const [i, [, search]] of searchers.entries())
      times[i].push(...(await search(queries.slice(from, from + TURN))));
  }
  const figures = times.map((each) => [median(each), percentile(each, 0.99)]);
  printTable(`${title}: ${queries.length} queries for 10 hits`, [
    ['', 'p50 ms', 'p99 ms', 'our speed-up at p50', 'at p99'],
    ...figures.map((own, i) => [
      searchers[i][0],
      ...[...own, ...own.map((time, n) => time / figures[0][n])].map((x) => x.toFixed(2)),
    ]),
  ]);
}

/** The peers mend no typos. Each of our rows has a handle of its own, so that neither warms the other's caches. */
function withOurs(folder: string, mode: Mode, use: (searchers: Searcher[]) => Promise<void>): Promise<void> {
  const searcher = (name: string, collection: Collection, typos: boolean): Searcher => [
    name,
    (queries) => timeEach(queries, (query) => collection.search(query, { mode, typos })),
  ];
  return using(folder, {}, (plain) =>
    using(folder, {}, (mending) =>
      use([searcher('bison-search', plain, false), searcher('  mending typos', mending, true)]),
    ),
  );
}

export async function compareHybrid({ name, queries, ours, theirs: folder }: Contest): Promise<void> {
  const texts = [...queries.values()];
  const { passages } = await using(ours, {}, (collection) => collection.info());
  // A process for each setting, since a second would find the first one's queries in its caches.
  using stack = new DisposableStack();
  const theirs = (threads: number, breadth?: number): Searcher => {
    const peer = stack.use(new Peer());
    return [
      `Transformers.js q8 + LanceDB, encoding threads ${threads}, breadth ${breadth ?? 'its own'}`,
      async (queries) => (await peer.ask({ task: 'hybrid', folder, queries, threads, depth: 10, breadth })).times,
    ];
  };
  const breadth = searchBreadth(passages);
  const rivals = [theirs(1), theirs(availableParallelism()), theirs(1, breadth)];
  await withOurs(ours, 'hybrid', (searchers) => printLatency(`${name}, hybrid`, texts, [...searchers, ...rivals]));
  const { recalls = [] } = await stack
    .use(new Peer())
    .ask({ task: 'recall', folder, queries: texts.slice(0, RECALL_QUERIES), breadths: [null, breadth] });
  printTable("LanceDB's semantic recall@10", [
    ['its own breadth', breadth],
    recalls.map((recall) => recall.toFixed(3)),
  ]);
}

export async function compareKeyword({
  name,
  queries,
  ours,
  theirs: folder,
  pooled: corpus,
  python,
}: Contest): Promise<void> {
  using peer = new Peer();
  using snake = python ? new Peer(python) : undefined;
  const peers: Searcher[] = [
    ['LanceDB', async (queries) => (await peer.ask({ task: 'lancedb', folder, queries })).times],
    ['MiniSearch', async (queries) => (await peer.ask({ task: 'minisearch', corpus, queries })).times],
  ];
  if (snake)
    peers.push(['bm25s, with numba', async (queries) => (await snake.ask({ task: 'bm25s', corpus, queries })).times]);
  await withOurs(ours, 'keyword', (searchers) =>
    printLatency(`${name}, keyword`, [...queries.values()], [...searchers, ...peers]),
  );
}

/** Many queries on all cores. The command's time includes its start; nobody else's does. */
export async function compareThroughput({ name, queries: all, ours, theirs: folder, rounds }: Contest): Promise<void> {
  const queries = [...all.values()].slice(0, QUERIES);
  const file = `${ours}.queries.jsonl`;
  await writeFile(
    file,
    queries.map((text, _id) => `${JSON.stringify({ _id, text })}\n`),
  );
  using stack = new DisposableStack();
  const peers = Array.from({ length: availableParallelism() }, () => stack.use(new Peer()));
  const theirs = async (processes: number): Promise<Entrant> => {
    const run = async (concurrency: number, count?: number) => {
      const threads = peers.length / processes;
      const time = (peer: Peer, part: number) =>
        peer.time({
          task: 'throughput',
          folder,
          queries: share(processes, part, queries.slice(0, count)),
          threads,
          concurrency,
        });
      return Math.max(...(await Promise.all(peers.slice(0, processes).map(time))));
    };
    await run(4, 400);
    const concurrency = await quickest([1, 4, 16], (concurrency) => run(concurrency, 200));
    return [`Transformers.js q8 + LanceDB, processes ${processes}, ${concurrency} at a time`, () => run(concurrency)];
  };
  const rivals = [await theirs(1), await theirs(peers.length)];
  await using(ours, {}, async (collection) => {
    const library = () => {
      const waiting = queries.values();
      const client = async () => {
        for (const query of waiting) await collection.search(query, { typos: false });
      };
      return timed(() => Promise.all(Array.from({ length: CLIENTS }, client)));
    };
    const command = async () =>
      (await runNode([COMMAND, 'search', '--queries', file, '--index', ours, '-k', '10', '--no-typos'])).time;
    await library();
    await printRace(
      `${name}: hybrid queries a second, of ${queries.length}`,
      [[`bison-search, ${CLIENTS} callers`, library], ['search --queries', command], ...rivals],
      rounds,
      (time) => (1000 * queries.length) / time,
    );
  });
}

/** From the start of a process to its end, with one hybrid query between. The files are in the system's cache. */
export async function compareStart({ name, queries, ours, theirs, rounds }: Contest): Promise<void> {
  const [query] = queries.values();
  const program = (options: object) => `
    process.getBuiltinModule('module').enableCompileCache();
    const { Collection } = await import('${new URL('../../src/index.js', import.meta.url)}');
    console.log((await (await Collection.open(process.argv[1])).search(process.argv[2], ${JSON.stringify(options)})).hits);`;
  const time = (args: string[]) => async () => (await runNode(args, PEER_ENV)).time;
  const library = (options: object) =>
    time(['--input-type=module', '-e', program({ typos: false, ...options }), ours, query]);
  await printRace(
    `${name}: milliseconds from a new process to its first result`,
    [
      ['bison-search search', time([COMMAND, 'search', '--index', ours, '--no-typos', '--', query])],
      ['the library, exact', library({ exact: true })],
      ['the library', library({})],
      ['Transformers.js q8 + LanceDB', time([join(PEERS, 'dist', 'first.js'), theirs, query])],
    ],
    3 * rounds,
    (milliseconds) => milliseconds,
  );
}
