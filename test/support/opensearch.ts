import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, beforeAll } from 'vitest';
import { ClusterCollection, exportIndex } from '../../dist/src/index.js';
import { project } from './helpers.js';

/** A folder that `.ci/opensearch install` has filled. */
export const OPENSEARCH = process.env.BISON_OPENSEARCH;
export const NODES = ['http://127.0.0.1:19201', 'http://127.0.0.1:19202'];

export const nodes = (action: string, ...which: string[]) =>
  promisify(execFile)(project('.ci/opensearch'), [action, OPENSEARCH as string, ...which], {
    // The nodes live for minutes, in which Java's optimising compiler and its concurrent collector cost more than they save.
    env: { ...process.env, OPENSEARCH_JAVA_OPTS: '-XX:TieredStopAtLevel=1 -XX:-UseG1GC -XX:+UseSerialGC' },
  });

export async function rest(method: string, path: string, body?: unknown) {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  const response = await fetch(`${NODES[0]}/${path}`, {
    method,
    body: text,
    headers: { 'content-type': 'application/json' },
  });
  return (await response.json()) as any;
}

const opened: ClusterCollection[] = [];
let names = 0;

export const dropIndexes = () => rest('DELETE', `test-${process.pid}-*`);

/** Starts the cluster for a file's tests, unless it is running already. */
export function useCluster() {
  let started = false;
  beforeAll(async () => {
    started = await rest('GET', '').then(
      () => false,
      () => true,
    );
    if (started) await nodes('start');
  });
  afterAll(async () => {
    await Promise.all(opened.map((collection) => collection.close()));
    await (started ? nodes('stop') : dropIndexes());
  });
}

export const freshName = () => `test-${process.pid}-${names++}x`;

export async function attach(name: string, options = {}, url: any = NODES) {
  const collection = await ClusterCollection.open(url, name, options);
  opened.push(collection);
  return collection;
}

export const send = (folder: string, name: string, options = {}) =>
  exportIndex(folder, { to: 'opensearch', url: NODES, name, ...options });

/** Every id that a search of the name can see, as often as it sees it. */
export async function idsIn(name: string): Promise<string[]> {
  await rest('POST', `${name}/_refresh`);
  const { hits } = await rest('POST', `${name}/_search`, { size: 10_000, _source: ['id'] });
  return hits.hits.map(({ _source }) => _source.id).sort();
}
