import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/**
 * A server in front of another, for one test. `handle` is given each request and a way to pass it on, with another body
 * if it likes, and returns the status and the JSON to answer with.
 */
export async function proxyTo(target: string, handle, tls?: https.ServerOptions) {
  const listener = async (request, response) => {
    const body = await text(request);
    const forward = async (sent = body) => {
      const headers = { 'content-type': 'application/json' };
      const reply = await fetch(target + request.url, { method: request.method, body: sent || undefined, headers });
      return [reply.status, await reply.json()];
    };
    const [status, json] = await handle({ url: request.url, headers: request.headers, body, forward });
    if (status) response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(json));
    else response.destroy();
  };
  const server = (tls ? https.createServer(tls, listener) : http.createServer(listener)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as any).port}`;
}
