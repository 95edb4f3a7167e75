import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Validator } from '@seriousme/openapi-schema-validator';
import { beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { readClicks, serve } from '../dist/src/index.js';
import { all, COMMAND, catalogue, cli, filled, folderOf, freshPath, KEYWORD, open, start } from './support/helpers.js';
import { accuracy, clickLog, DOCUMENTS } from './support/jargon.js';
import { randomDocuments } from './support/random.js';
import { call, served, TOKEN, WITH_TOKEN } from './support/server.js';
import { tinyModelFiles, tinyWeights } from './support/tiny-model.js';

async function fresh(documents = catalogue(), settings: object = KEYWORD, options = {}) {
  const folder = freshPath();
  const collection = await filled(documents, settings, folder);
  return { folder, collection, ...(await served(folder, options)) };
}

const codeOf = ({ status, body }) => `${status} ${body.error?.code}`;
const unsigned = ({ hits, ...rest }) => ({ hits: hits.map(({ ticket: _, ...hit }) => hit), ...rest });

describe('the API', () => {
  let shop;
  beforeAll(async () => {
    shop = await fresh(catalogue(), {}, { allowHosts: ['Search.example'], allowOrigins: ['https://shop.example/'] });
  });

  it("gives the library's result, by either method", async () => {
    const options = {
      k: 3,
      filter: { price: { lt: 100 } },
      facets: ['tags', 'category'],
      snippets: true,
      explain: true,
      prefix: false,
    };
    const expected = await shop.collection.search('waterprof boots', options);
    expect(unsigned((await shop.post('/search', { query: 'waterprof boots', ...options })).body)).toEqual(expected);
    const text = new URLSearchParams({
      q: 'waterprof boots',
      ...options,
      filter: JSON.stringify(options.filter),
    } as any);
    expect(unsigned((await shop.get(`/search?${text}`)).body)).toEqual(expected);
    expect((await shop.get('/understand?q=waterprof')).body).toEqual({ correction: 'waterproof' });
  });

  it('has a valid OpenAPI description, which its answers follow', async () => {
    const { body: description } = await shop.get('/openapi.json');
    expect(await new Validator().validate(description)).toEqual({ valid: true });
    const found = await shop.post('/search', { query: 'waterprof', explain: true, snippets: true, facets: ['price'] });
    const answers = [
      ['/search', 'post', found],
      ['/search', 'get', await shop.get('/search')],
      ['/understand', 'get', await shop.get('/understand?q=waterprof')],
      ['/health', 'get', await shop.get('/health')],
      ['/clicks', 'post', await shop.post('/clicks', { ticket: found.body.hits[0].ticket })],
      ['/documents', 'post', await shop.post('/documents', [], WITH_TOKEN)],
      ['/documents/{id}', 'get', await shop.get('/documents/GL-088')],
      ['/documents/{id}', 'delete', await shop.delete('/documents/absent', WITH_TOKEN)],
    ];
    expect(Object.values(description.paths).flatMap(Object.keys)).toHaveLength(answers.length);
    for (const [path, method, { status, body }] of answers) {
      const { responses } = description.paths[path][method];
      z.fromJSONSchema((responses[status] ?? responses.default).content['application/json'].schema).parse(body);
    }
    expect(description.paths['/search'].get.parameters.map(({ name }) => name)).toContain('facetLimit');
  });

  it.each([
    ['GET', '/search', undefined, '400 BAD_REQUEST', /q/],
    ['GET', '/search?q=a&k=5000', undefined, '400 BAD_REQUEST', /k/],
    ['GET', '/search?q=a&k=', undefined, '400 BAD_REQUEST', /whole number/],
    ['POST', '/documents', Buffer.from('[{"id":"caf\xe9"}]', 'latin1'), '400 BAD_REQUEST', /UTF-8/],
    ['GET', '/search?q=a&limit=5', undefined, '400 BAD_REQUEST', /limit/],
    ['GET', '/search?q=a&filter={', undefined, '400 BAD_REQUEST', /expected JSON/],
    ['GET', '/documents/%zz', undefined, '400 BAD_REQUEST', /not a valid url/],
    ['GET', '/documents/absent', undefined, '404 DOCUMENT_NOT_FOUND', /"absent"/],
    ['GET', '/nothing', undefined, '404 NO_SUCH_ROUTE', /openapi/],
    ['POST', '/search', '{"query":', '400 BAD_REQUEST', /JSON/],
    ['POST', '/search', { query: 'a', filter: { prise: 1 } }, '400 BAD_FILTER', /"prise"/],
    ['POST', '/search', { query: 'a', filter: null }, '400 BAD_FILTER', /not a filter/],
    ['POST', '/search', { query: 'a', rerank: { model: '/etc' } }, '400 BAD_REQUEST', /rerank/],
    ['POST', '/search', { query: 'a', rerank: true }, '403 NO_RERANKING', /--rerank/],
    ['POST', '/search', { query: 'a', entities: { brand: 'title' } }, '400 BAD_OPTION', /ner/],
    ['POST', '/search', { query: 'a'.repeat(30_000) }, '400 LIMIT_EXCEEDED', /length/],
    ['POST', '/search', { query: 'a'.repeat(1_000_001) }, '413 LIMIT_EXCEEDED', /too large/],
    ['POST', '/documents', [{ id: 'new' }, { title: 'No id' }], '400 BAD_DOCUMENT', /document 2/],
  ])('refuses %s %s clearly (%#)', async (method, path, body, code, message) => {
    const answer = await call(shop.url, method, path, body, WITH_TOKEN);
    expect([codeOf(answer), answer.body.error.message]).toEqual([code, expect.stringMatching(message)]);
    expect(answer.body.error.message).not.toContain(shop.folder);
    expect((await shop.get('/health')).body.documents).toBe(28);
  });

  it('listens on loopback, and keeps out other names and other sites', async () => {
    expect(shop.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
    const status = async (headers) => (await shop.get('/health', headers)).status;
    for (const host of ['localhost:1', '[::1]:7700', 'search.example']) expect(await status({ host })).toBe(200);
    for (const host of ['evil.example', 'localhost.evil.example', '127.0.0.1.evil.example:80'])
      expect(await status({ host })).toBe(403);
    for (const origin of ['https://evil.example', 'null', 'http://localhost:3000'])
      expect(await status({ origin })).toBe(403);
    expect(await status({ origin: shop.url })).toBe(200);
    const asked = { origin: 'https://shop.example', 'access-control-request-method': 'POST' };
    expect((await call(shop.url, 'OPTIONS', '/search', undefined, asked)).headers['access-control-allow-origin']).toBe(
      asked.origin,
    );
  });

  it('takes writes only with the token, and none if it has no token', async () => {
    const document = JSON.parse('{"id":"a/b c?é","text":"zebra","__proto__":{"x":1}}');
    const path = `/documents/${encodeURIComponent(document.id)}`;
    for (const headers of [{}, { authorization: 'Bearer wrong' }, { authorization: TOKEN }]) {
      expect(codeOf(await shop.post('/documents', [document], headers))).toBe('401 BAD_TOKEN');
      expect(codeOf(await shop.delete('/documents/GL-088', headers))).toBe('401 BAD_TOKEN');
    }
    expect((await shop.post('/documents', [document], WITH_TOKEN)).body).toMatchObject({ added: 1 });
    expect((await shop.get(path)).body).toEqual(document);
    expect((await shop.delete(path, WITH_TOKEN)).body).toEqual({ deleted: 1 });
    const readOnly = await served(shop.folder, { token: undefined });
    expect(codeOf(await readOnly.post('/documents', [document], { authorization: 'Bearer ' }))).toBe('403 READ_ONLY');
    await expect(serve(shop.folder, { token: 'hunter2' })).rejects.toThrow(
      /^serve: the token must be 16 or more[^2]*$/,
    );
    await expect(serve(shop.folder, { port: Number(new URL(shop.url).port) })).rejects.toThrow(/EADDRINUSE.*--port/);
  });
});

describe('clicks', () => {
  const ticketOf = async (server, query = 'tent') => (await server.post('/search', { query })).body.hits[0].ticket;
  const logged = ({ folder }) => all(readClicks(join(folder, 'clicks.sqlite')));

  it('need the ticket of a hit that was served, whole and recent', async () => {
    const [shop, other] = [await fresh(), await fresh()];
    const ticket = await ticketOf(shop);
    const [content, signature] = ticket.split('.');
    const changed = Buffer.from(Buffer.from(content, 'base64url').toString().replace('tent', 'sock')).toString(
      'base64url',
    );
    for (const forged of [
      '',
      content,
      `${changed}.${signature}`,
      `${ticket}.`,
      `${content}=.${signature}`,
      await ticketOf(other),
    ])
      expect(codeOf(await shop.post('/clicks', { ticket: forged }))).toBe('400 BAD_CLICK');
    const now = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 25 * 3_600_000);
    onTestFinished(() => now.mockRestore());
    expect((await shop.post('/clicks', { ticket })).body.error.message).toMatch(/day old/);
    expect(await logged(shop)).toEqual([]);
  });

  it('count once for a ticket and once for a visitor, across a restart', async () => {
    const shop = await fresh();
    const counted = async (server, ticket, more = {}, headers = {}) =>
      (await server.post('/clicks', { ticket, ...more }, headers)).body.counted;
    const [first, second, third] = [await ticketOf(shop), await ticketOf(shop, ' TENT!'), await ticketOf(shop)];
    expect((await Promise.all([1, 2, 3].map(() => counted(shop, first)))).sort()).toEqual([false, false, true]);
    await shop.close();
    const again = await served(shop.folder);
    expect(await counted(again, first, { visitor: 'bo' }, WITH_TOKEN)).toBe(false);
    expect(await counted(again, second, {}, { 'x-forwarded-for': '203.0.113.1' })).toBe(false);
    expect(codeOf(await again.post('/clicks', { ticket: third, visitor: 'bo' }))).toBe('401 BAD_TOKEN');
    expect(await counted(again, third, { visitor: 'a-visitors-name' }, WITH_TOKEN)).toBe(true);

    const proxied = await served(shop.folder, { trustProxies: ['127.0.0.1'] });
    const from = async (address) => counted(proxied, await ticketOf(proxied), {}, { 'x-forwarded-for': address });
    expect([await from('203.0.113.1'), await from('2001:db8::1'), await from('2001:db8::2')]).toEqual([
      true,
      true,
      false,
    ]);
    expect(await logged(shop)).toHaveLength(4);

    const copy = freshPath();
    await shop.collection.backup(copy);
    expect(await logged({ folder: copy })).toHaveLength(4);
    expect(readdirSync(copy).join()).not.toMatch(/visitors/);
    for (const file of readdirSync(shop.folder))
      expect(readFileSync(join(shop.folder, file), 'latin1')).not.toMatch(/visitors-name|203\.0/);
    for (const folder of [shop.folder, copy]) expect(statSync(join(folder, 'clicks.sqlite')).mode & 0o077).toBe(0);
  });

  it('can be turned off', async () => {
    const shop = await fresh(catalogue(), KEYWORD, { clicks: false });
    expect([await ticketOf(shop), codeOf(await shop.post('/clicks', { ticket: 'a.b' }))]).toEqual([
      undefined,
      '403 NO_CLICKS',
    ]);
    expect(readdirSync(shop.folder).join()).not.toMatch(/clicks|visitors/);
  });

  it('are limited for one visitor, and to the first hundred hits', async () => {
    const shop = await fresh(randomDocuments(300).map((document) => ({ ...document, title: 'all' })));
    const statuses = [];
    for (let i = 0; i < 6; i++) {
      const { hits } = (await shop.post('/search', { query: `all w${i}`, k: 101 })).body;
      expect(hits.pop().ticket).toBeUndefined();
      for (const { ticket } of hits) statuses.push((await shop.post('/clicks', { ticket })).status);
    }
    expect([statuses.lastIndexOf(200), statuses.indexOf(429)]).toEqual([499, 500]);
  });

  it('close the loop: train reads them, and the server then ranks by them', async () => {
    const shop = await fresh(DOCUMENTS, { model: folderOf(tinyModelFiles()) });
    const viaServer = { search: async (query, options) => (await shop.post('/search', { query, ...options })).body };
    expect(await accuracy(viaServer)).toBeLessThan(0.1);
    // These customers narrow the search until they find what they meant.
    for (const [n, { query, id }] of clickLog(1200).entries()) {
      const { hits } = await viaServer.search(query, { filter: { id } });
      await shop.post('/clicks', { ticket: hits[0].ticket, visitor: `v${n}` }, WITH_TOKEN);
    }
    expect((await cli(['train', '--index', shop.folder, '--rungs', 'clicks'])).stdout).toMatch(/adopted/);
    expect(await accuracy(viaServer)).toBeGreaterThan(0.8);
  });
});

describe('a running server', () => {
  it('fails no request of 64 clients while documents are written and the model is changed', async () => {
    const documents = randomDocuments(500);
    const shop = await fresh(documents, { model: folderOf(tinyModelFiles()) });
    let busy = true;
    const statuses = new Set();
    const clients = Array.from({ length: 64 }, async (_, n) => {
      do statuses.add((await shop.get(`/search?q=w${n}+w1`)).status);
      while (busy);
    });
    for (let i = 0; i < 5; i++)
      statuses.add((await shop.post('/documents', [{ id: `n${i}`, text: 'w7' }], WITH_TOKEN)).status);
    await cli(['delete', 'n0', '--index', shop.folder]);
    await cli(['refresh', '--index', shop.folder, '--model', folderOf(tinyModelFiles(tinyWeights(2)))]);
    busy = false;
    await Promise.all(clients);
    expect([...statuses]).toEqual([200]);
    expect((await shop.get('/health')).body.documents).toBe(504);
    expect(unsigned((await shop.get('/search?q=w7')).body)).toEqual(await (await open({}, shop.folder)).search('w7'));
  });

  it('keeps the cause of its own failure from the caller', async () => {
    const errors = [];
    const shop = await fresh(randomDocuments(2000), KEYWORD, { onError: (error) => errors.push(error) });
    await shop.collection.close();
    truncateSync(join(shop.folder, 'index.sqlite'), 0);
    truncateSync(join(shop.folder, 'index.sqlite-wal'), 0);
    const answer = await shop.get('/search?q=w150');
    expect([codeOf(answer), errors.length]).toEqual(['500 SERVER_FAILED', 1]);
    expect(JSON.stringify(answer.body)).not.toContain(shop.folder);
  });

  it('finishes a request that is under way when it is told to stop', async () => {
    const folder = freshPath();
    const collection = await filled(catalogue(), KEYWORD, folder);
    const { child, output, done } = start(process.execPath, [COMMAND, 'serve', '--index', folder, '--port', '0'], {
      BISON_TOKEN: TOKEN,
    });
    const url = await vi.waitUntil(() => /http\S+/.exec(output.stdout)?.[0], { timeout: 30_000 });
    const headers = { ...WITH_TOKEN, 'content-type': 'application/json', expect: '100-continue' };
    const request = http.request(`${url}/documents`, { method: 'POST', headers });
    await once(request, 'continue');
    child.kill('SIGTERM');
    await vi.waitUntil(
      () =>
        fetch(`${url}/health`).then(
          () => false,
          () => true,
        ),
      { timeout: 5000 },
    );
    const [response] = await once(request.end('[{"id":"last"}]'), 'response');
    expect([JSON.parse(await text(response)).added, response.headers.connection]).toEqual([1, 'close']);
    expect(await done).toMatchObject({ code: 0 });
    expect(await collection.get('last')).toEqual({ id: 'last' });
  });
});
