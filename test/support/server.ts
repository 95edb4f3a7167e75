import http from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll } from 'vitest';
import { serve } from '../../dist/src/index.js';

export const TOKEN = 'a-token-for-these-tests';
export const WITH_TOKEN = { authorization: `Bearer ${TOKEN}` };

const servers: { close(): Promise<void> }[] = [];
afterAll(() => Promise.all(servers.map((server) => server.close())));

/** Not by fetch, which will not set a Host. */
export function call(url: string, method: string, path: string, body?: unknown, headers = {}) {
  return new Promise<{ status: number; headers: any; body: any }>((resolve, reject) => {
    const typed = body === undefined ? headers : { 'content-type': 'application/json', ...headers };
    http
      .request(url, { method, path, headers: typed }, async (response) =>
        resolve({
          status: response.statusCode,
          headers: response.headers,
          body: JSON.parse((await text(response)) || 'null'),
        }),
      )
      .on('error', reject)
      .end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
}

export async function served(folder: string, options = {}) {
  const server = await serve(folder, { port: 0, token: TOKEN, ...options });
  servers.push(server);
  return {
    ...server,
    get: (path: string, headers = {}) => call(server.url, 'GET', path, undefined, headers),
    post: (path: string, body: unknown, headers = {}) => call(server.url, 'POST', path, body, headers),
    delete: (path: string, headers = {}) => call(server.url, 'DELETE', path, undefined, headers),
  };
}
