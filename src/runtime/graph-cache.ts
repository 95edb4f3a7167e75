import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Checkpoint } from '../model/checkpoint.js';
import { cacheFolder } from '../model/hub.js';
import type { GraphOptions } from './encoder-graph.js';

/** Raise this with any change to the graph or to its calibration, so that cached graphs are built again. */
const GRAPH_REVISION = 2;

function read(path: string): Buffer | undefined {
  try {
    const file = readFileSync(path);
    return file.readUInt32LE() === crc32(file.subarray(4)) ? file.subarray(4) : undefined;
  } catch {
    return undefined;
  }
}

async function write(path: string, graph: Uint8Array): Promise<void> {
  const checksum = Buffer.alloc(4);
  checksum.writeUInt32LE(crc32(graph));
  const scratch = `${path}.${randomUUID()}`;
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(scratch, [checksum, graph]);
    await rename(scratch, path);
  } catch {
    await rm(scratch, { force: true }).catch(() => {});
  }
}

/** Keeps int8 graphs, which take seconds to calibrate. A file that is damaged, or cannot be written, means building again. */
export async function cachedGraph(
  { fingerprint }: Checkpoint,
  { precision, gate, head, cache = cacheFolder('graphs') }: GraphOptions,
  build: () => Promise<Uint8Array>,
): Promise<Uint8Array> {
  if (!cache || precision !== 'int8') return build();
  const path = join(cache, `${fingerprint}-${gate}-${GRAPH_REVISION}${head ? `-${head}` : ''}`);
  const kept = read(path);
  if (kept) return kept;
  const graph = await build();
  await write(path, graph);
  return graph;
}
