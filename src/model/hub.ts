import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { BisonError, reason } from '../../index/errors.js';
import { parseArchitecture, unsupported } from './config.js';
import { MODEL_FILES, readJson } from './files.js';

export interface DownloadOptions {
  onDownload?: (bytes: number, total: number) => void;
  signal?: AbortSignal;
}

/** How long a reply may take to begin. */
const PATIENCE_MS = 60_000;

/** Where downloaded models and built graphs are kept. */
export function cacheFolder(...parts: string[]): string {
  const { HF_HOME, XDG_CACHE_HOME } = process.env;
  return join(HF_HOME || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'huggingface'), 'bison-search', ...parts);
}

/** The folder of a hub model, downloaded unless it is cached. A branch is pinned to the commit first seen. */
export async function fetchModel(
  name: string,
  revision: string,
  options: DownloadOptions,
): Promise<{ folder: string; commit: string }> {
  const root = cacheFolder('models', name.replace('/', '--'));
  const pin = join(root, `${encodeURIComponent(revision)}.commit`);
  const known = existsSync(pin) ? await readFile(pin, 'utf8') : revision;
  if (existsSync(join(root, known, 'config.json'))) return { folder: join(root, known), commit: known };
  if (/^(1|true|yes|on)$/i.test(process.env.HF_HUB_OFFLINE ?? '')) {
    throw unavailable(name, 'it is not cached and HF_HUB_OFFLINE is set', 'Unset that for the first use');
  }

  try {
    const commit = await download(name, revision, root, options);
    if (commit !== revision) await writeFile(pin, commit);
    return { folder: join(root, commit), commit };
  } catch (error) {
    options.signal?.throwIfAborted();
    if (error instanceof BisonError) throw error;
    const cause = reason((error as Error).cause ?? error) || reason(error);
    throw unavailable(
      name,
      `the download failed (${cause})`,
      'The first use needs a network and a writable HF_HOME: try again',
    );
  }
}

function unavailable(name: string, cause: string, remedy: string): BisonError {
  return new BisonError('MODEL_UNAVAILABLE', `${name}: ${cause}. ${remedy}, or give --model a folder or "none".`);
}

/** Fills a scratch folder and renames it, so that a cached model is always whole. */
async function download(name: string, revision: string, root: string, options: DownloadOptions): Promise<string> {
  await mkdir(root, { recursive: true });
  const scratch = await mkdtemp(join(root, 'partial-'));
  try {
    let commit = revision;
    for (const { file, required } of MODEL_FILES) {
      const reply = await request(name, commit, file, options.signal);
      if (reply.response.ok) {
        commit = reply.commit ?? commit;
        await save(reply, join(scratch, file), file === 'model.safetensors' ? options.onDownload : undefined);
        // Refuse a model of another type before its weights are fetched.
        if (file === 'config.json') parseArchitecture(name, await readJson(scratch, file));
        continue;
      }
      const { status } = reply.response;
      await reply.response.body?.cancel();
      if (![401, 403, 404].includes(status)) throw new Error(`HTTP ${status} for ${file}`);
      if (file === 'config.json') {
        throw unavailable(
          name,
          `no such folder, and the hub answers HTTP ${status}`,
          'Check the name, set HF_TOKEN if it is private',
        );
      }
      if (required) throw unsupported(name, `it has no ${file}`);
    }
    await rename(scratch, join(root, commit)).catch((error) => {
      // Another process may have finished the same download first.
      if (!existsSync(join(root, commit))) throw error;
    });
    return commit;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

interface Reply {
  response: Response;
  commit?: string;
  /** SHA-256 for a large file, and Git's blob hash for a small one. */
  hash?: string;
}

/** Redirects are followed by hand, because the commit and the hash are headers of the first reply alone. */
async function request(name: string, revision: string, file: string, signal?: AbortSignal): Promise<Reply> {
  const { HF_ENDPOINT, HF_TOKEN } = process.env;
  const endpoint = (HF_ENDPOINT || 'https://huggingface.co').replace(/\/$/, '');
  const url = new URL(`${endpoint}/${name}/resolve/${encodeURIComponent(revision)}/${file}`);
  const get = (target: URL, redirect: 'manual' | 'follow') => {
    const headers = new Headers({ 'accept-encoding': 'identity' });
    if (HF_TOKEN && target.origin === url.origin) headers.set('authorization', `Bearer ${HF_TOKEN}`);
    // fetch may never settle if a connection is reset as it opens, and the process would then end without a word.
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(new Error('the hub did not answer')), PATIENCE_MS);
    const stop = AbortSignal.any(signal ? [signal, silence.signal] : [silence.signal]);
    return fetch(target, { headers, redirect, signal: stop }).finally(() => clearTimeout(timer));
  };
  const first = await get(url, 'manual');
  const location = first.headers.get('location');
  if (location) await first.body?.cancel();
  const tag = first.headers.get('x-linked-etag') ?? (location ? null : first.headers.get('etag'));
  return {
    response: location ? await get(new URL(location, url), 'follow') : first,
    commit: first.headers.get('x-repo-commit')?.match(/^[0-9a-f]{40}$/)?.[0],
    hash: tag?.match(/"([0-9a-f]{64}|[0-9a-f]{40})"/)?.[1],
  };
}

async function save({ response, hash }: Reply, path: string, onDownload: DownloadOptions['onDownload']): Promise<void> {
  const total = Number(response.headers.get('content-length'));
  await mkdir(dirname(path), { recursive: true });
  await pipeline(
    async function* () {
      let bytes = 0;
      // fetch itself fails on a body that is shorter than its stated length.
      for await (const chunk of response.body ?? []) {
        bytes += chunk.length;
        onDownload?.(bytes, Math.max(total, bytes));
        yield chunk;
      }
    },
    createWriteStream(path, { flush: true }),
  );
  if (!hash) return;
  const digest =
    hash.length === 64 ? createHash('sha256') : createHash('sha1').update(`blob ${(await stat(path)).size}\0`);
  for await (const chunk of createReadStream(path)) digest.update(chunk);
  if (digest.digest('hex') !== hash) throw new Error('a file does not match its hash');
}
