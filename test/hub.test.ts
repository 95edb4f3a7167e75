import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { openCheckpoint } from '../dist/src/model/checkpoint.js';
import { CATALOGUE, cli, freshPath } from './support/helpers.js';
import { tinyModelFiles } from './support/tiny-model.js';

const COMMIT = 'c'.repeat(40);
let files;
let fault: 'corrupt' | 'cut' | undefined;
let requests: { url: string; token?: string }[];
let hub;
let storage;

async function listen(handle) {
  const server = createServer((request, response) => {
    requests.push({ url: request.url, token: request.headers.authorization });
    handle(request, response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return Object.assign(server, { url: `http://127.0.0.1:${server.address().port}` });
}

// As on the real hub, small files are served in place and weights redirect to another origin.
beforeEach(async () => {
  [files, fault, requests] = [tinyModelFiles(), undefined, []];
  storage = await listen((_, response) => {
    const weights = Buffer.from(files['model.safetensors']);
    if (fault === 'corrupt') weights[weights.length - 1] ^= 1;
    response.writeHead(200, { 'content-length': weights.length });
    if (fault === 'cut') response.write(weights.subarray(0, 100), () => response.destroy());
    else response.end(weights);
  });
  hub = await listen((request, response) => {
    const file = /^\/acme\/tiny\/resolve\/\w+\/(.*)/.exec(request.url)?.[1];
    if (!files[file]) return response.writeHead(404).end();
    const bytes = Buffer.from(files[file]);
    response.setHeader('x-repo-commit', COMMIT);
    if (file !== 'model.safetensors') {
      return response
        .writeHead(200, {
          etag: `"${createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex')}"`,
        })
        .end(bytes);
    }
    response
      .writeHead(302, {
        location: `${storage.url}/weights`,
        'x-linked-etag': `"${createHash('sha256').update(bytes).digest('hex')}"`,
      })
      .end();
  });
  vi.stubEnv('HF_ENDPOINT', hub.url)
    .stubEnv('HF_HOME', freshPath())
    .stubEnv('HF_TOKEN', 'made-up')
    .stubEnv('HF_HUB_OFFLINE', '');
});

afterEach(() => {
  vi.unstubAllEnvs();
  hub.close();
  storage.close();
});

it('downloads a model once, at one commit, and then needs no network', async () => {
  const onDownload = vi.fn();
  const first = await openCheckpoint('acme/tiny', { onDownload });
  expect(first.revision).toBe(COMMIT);
  expect(onDownload).toHaveBeenLastCalledWith(files['model.safetensors'].length, files['model.safetensors'].length);
  expect(requests.filter(({ url }) => url.includes('/main/'))).toHaveLength(1);
  requests = [];
  expect((await openCheckpoint('acme/tiny')).fingerprint).toBe(first.fingerprint);
  expect(requests).toEqual([]);
});

it('sends the token to the hub alone', async () => {
  await openCheckpoint('acme/tiny');
  expect(requests[0].token).toBe('Bearer made-up');
  expect(requests.at(-1)).toEqual({ url: '/weights', token: undefined });
});

it.each(['corrupt', 'cut'] as const)('keeps nothing of a %s download', async (kind) => {
  fault = kind;
  await expect(openCheckpoint('acme/tiny')).rejects.toThrow(/the download failed/);
  expect(readdirSync(join(process.env.HF_HOME, 'bison-search/models/acme--tiny'))).toEqual([]);
  fault = undefined;
  expect((await openCheckpoint('acme/tiny')).revision).toBe(COMMIT);
});

it('refuses another type of model before fetching its weights', async () => {
  files['config.json'] = '{"model_type":"gpt2"}';
  await expect(openCheckpoint('acme/tiny')).rejects.toMatchObject({ code: 'MODEL_UNSUPPORTED' });
  expect(requests).toHaveLength(1);
});

it('names a model that the hub lacks', () =>
  expect(openCheckpoint('acme/other')).rejects.toThrow(/acme\/other: .*HTTP 404/));

it('makes no request when told to stay offline', async () => {
  vi.stubEnv('HF_HUB_OFFLINE', '1');
  await expect(openCheckpoint('acme/tiny')).rejects.toThrow(/not cached and HF_HUB_OFFLINE is set/);
  expect(requests).toEqual([]);
});

it('says that the first use needs a network, and leaves no index', async () => {
  hub.on('connection', (socket) => socket.resetAndDestroy());
  const index = freshPath();
  const { code, stderr } = await cli(['index', CATALOGUE, '--index', index]);
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /^bison-search: sentence-transformers\/all-MiniLM-L6-v2: the download failed .*needs a network.*\n$/,
  );
  expect(existsSync(index)).toBe(false);
});
