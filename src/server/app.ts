import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import cors from '@fastify/cors';
import swagger from '@fastify/swagger';
import Fastify, { type FastifyInstance, type FastifyReply } from 'fastify';
import { jsonSchemaTransform, validatorCompiler } from 'fastify-type-provider-zod';
import type { z } from 'zod';
import { quote } from '../../index/errors.js';
import type { Collection } from '../collection/collection.js';
import { LIMITS } from '../limits.js';
import { VERSION } from '../version.js';
import type { ClickLog } from './click-log.js';
import { checkCaller } from './guard.js';
import type { ServeOptions, serveOptions } from './options.js';
import { Refusal, refusalFor } from './refusal.js';
import { defineRoutes } from './routes.js';

/** For all but documents. A filter may list very many values. */
const BODY_BYTES = 1_000_000;
/** How long a caller may take to send its request. */
const REQUEST_MS = 60_000;

const HEADERS = {
  'content-security-policy': "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

/** The page's markup and style are not compiled, and so stay among the sources. */
const PAGE = {
  '/': ['../../../src/server/page/index.html', 'text/html'],
  '/page.css': ['../../../src/server/page/page.css', 'text/css'],
  '/page.js': ['./page/page.js', 'text/javascript'],
  '/view.js': ['./page/view.js', 'text/javascript'],
};

type Settings = Omit<z.output<typeof serveOptions>, 'onError'> & Pick<ServeOptions, 'onError'>;

export async function buildApp(
  folder: string,
  collection: Collection,
  log: ClickLog | undefined,
  options: Settings,
): Promise<FastifyInstance> {
  const answer = (error: unknown, _: unknown, reply: FastifyReply) => {
    const refusal = refusalFor(error, folder);
    if (!refusal) (options.onError ?? console.error)(error);
    const { statusCode, code, message } =
      refusal ?? new Refusal(500, 'SERVER_FAILED', 'The server failed. Its own output says why.');
    if (statusCode === 401) reply.header('www-authenticate', 'Bearer');
    return reply.status(statusCode).send({ error: { code, message } });
  };
  const app = Fastify({
    bodyLimit: BODY_BYTES,
    requestTimeout: REQUEST_MS,
    routerOptions: { maxParamLength: LIMITS.idLength },
    trustProxy: options.trustProxies.length > 0 && options.trustProxies,
    frameworkErrors: answer,
    return503OnClosing: false,
  });
  app.removeAllContentTypeParsers();
  // A document may have a field called `__proto__`. Nothing merges a body into another object.
  const parseJson = app.getDefaultJsonParser('ignore', 'ignore');
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (request, body, done) => {
    if (isUtf8(body as Buffer)) parseJson(request, body.toString(), done);
    else done(new Refusal(400, 'BAD_REQUEST', 'The body is not UTF-8 text. Convert it.'));
  });
  app.setValidatorCompiler(validatorCompiler);
  // The schemas describe the answers. Checking each against them would only cost time.
  app.setSerializerCompiler(() => (data) => JSON.stringify(data));
  app.setErrorHandler(answer);
  app.setNotFoundHandler(({ method, url }) => {
    throw new Refusal(404, 'NO_SUCH_ROUTE', `There is no ${method} ${quote(url)}. See /openapi.json.`);
  });

  app.addHook('onRequest', async (request, reply) => {
    reply.headers(HEADERS);
    checkCaller(request, options);
  });
  // A connection that is kept alive after its last answer would hold up the shutdown.
  app.addHook('onSend', async (_, reply) => {
    if (!app.server.listening) reply.header('connection', 'close');
  });
  if (options.allowOrigins.length > 0)
    await app.register(cors, { origin: options.allowOrigins, methods: ['GET', 'POST', 'DELETE'], maxAge: 3600 });

  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'bison-search', version: VERSION },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    },
    transform: jsonSchemaTransform,
  });
  defineRoutes(app, collection, log, options);
  const hidden = { schema: { hide: true } };
  app.get('/openapi.json', hidden, async () => app.swagger());
  for (const [path, [file, type]] of Object.entries(PAGE)) {
    const content = await readFile(new URL(file, import.meta.url));
    app.get(path, hidden, (_, reply) => reply.type(`${type}; charset=utf-8`).send(content));
  }
  return app;
}
