import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { noSuchDocument } from '../../index/errors.js';
import type { Collection } from '../collection/collection.js';
import { LIMITS } from '../limits.js';
import { DEPTH, MODES } from '../search/fusion.js';
import type { SearchOptions } from '../search/options.js';
import type { ClickLog } from './click-log.js';
import { checkToken, networkOf } from './guard.js';
import type { ServeOptions } from './options.js';
import { Refusal } from './refusal.js';
import * as schemas from './schemas.js';

/** The largest document, with room for the list around it. */
const DOCUMENTS_BYTES = 1.25 * LIMITS.documentSize;

/** The JSON API. Each route is one call of the collection. */
export function defineRoutes(
  server: FastifyInstance,
  collection: Collection,
  log: ClickLog | undefined,
  { token, rerank }: Pick<ServeOptions, 'token' | 'rerank'>,
): void {
  const app = server.withTypeProvider<ZodTypeProvider>();
  const about = <Answer extends z.ZodType>(operationId: string, summary: string, answer: Answer) => ({
    operationId,
    summary,
    response: { 200: answer, default: schemas.failure },
  });
  const security = [{ token: [] }];
  // Before the body is read, so that a stranger's costs nothing.
  const onRequest = async (request: FastifyRequest) => checkToken(request, token);
  const params = z.strictObject({ id: z.string() });

  async function search({ query, ...options }: z.output<typeof schemas.searchBody>) {
    if (options.rerank && !rerank)
      throw new Refusal(403, 'NO_RERANKING', 'The server does not re-rank. Start it with --rerank.');
    const result = await collection.search(query, { ...options, rerank: options.rerank && rerank } as SearchOptions);
    const ticketOf = log?.ticketsFor(query);
    // Any document can be had for any query by paging far enough.
    const hits = result.hits.map((hit, i) =>
      options.offset + i < DEPTH ? { ...hit, ticket: ticketOf?.(hit.id) } : hit,
    );
    return { ...result, hits } as z.output<typeof schemas.searchResult>;
  }

  app.get(
    '/search',
    { schema: { ...about('search', 'Search', schemas.searchResult), querystring: schemas.searchQuery } },
    ({ query }) => search(query),
  );
  app.post(
    '/search',
    {
      schema: {
        ...about('searchByBody', 'Search, with the options as JSON', schemas.searchResult),
        body: schemas.searchBody,
      },
    },
    ({ body }) => search(body),
  );
  app.get(
    '/understand',
    {
      schema: {
        ...about('understand', "A query's entities, intent and correction", schemas.understanding),
        querystring: z.strictObject({ q: z.string() }),
      },
    },
    async ({ query }) => (await collection.understand(query.q)) as z.output<typeof schemas.understanding>,
  );
  app.get(
    '/documents/:id',
    { schema: { ...about('getDocument', 'Get a document', schemas.document), params } },
    async ({ params: { id } }) => {
      const document = await collection.get(id);
      if (!document) throw noSuchDocument('index', id);
      return document;
    },
  );
  app.post(
    '/documents',
    {
      schema: {
        ...about('addDocuments', 'Add or replace documents', schemas.added),
        body: schemas.documents,
        security,
      },
      bodyLimit: DOCUMENTS_BYTES,
      onRequest,
    },
    ({ body }) => collection.add(body as object[]),
  );
  app.delete(
    '/documents/:id',
    {
      schema: {
        ...about('deleteDocument', 'Delete a document', z.strictObject({ deleted: z.int() })),
        params,
        security,
      },
      onRequest,
    },
    ({ params: { id } }) => collection.delete(id),
  );
  app.post(
    '/clicks',
    {
      schema: {
        ...about('click', 'Record that a hit was chosen', z.strictObject({ counted: z.boolean() })),
        body: schemas.click,
      },
    },
    async (request) => {
      const { ticket, visitor } = request.body;
      if (!log) throw new Refusal(403, 'NO_CLICKS', 'The server logs no clicks. Start it without --no-clicks.');
      if (visitor !== undefined) checkToken(request, token);
      return { counted: log.record(ticket, visitor === undefined ? networkOf(request.ip) : `named ${visitor}`) };
    },
  );
  app.get(
    '/health',
    { schema: about('health', 'Whether the index can be read, and what it has', schemas.health) },
    async () => {
      const { documents, model, fields } = await collection.info();
      const modes = MODES.filter((mode) => model !== 'none' || mode === 'keyword');
      return { status: 'ok' as const, documents, modes, fields: fields.map(({ name }) => name) };
    },
  );
}
