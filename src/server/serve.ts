import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { BisonError, reason, storageError } from '../../index/errors.js';
import { Collection } from '../collection/collection.js';
import { parseOptions } from '../options.js';
import { type ServeOptions, serveOptions } from './options.js';

export interface Server {
  /** Where it listens. */
  url: string;
  /** Stops listening, answers the requests under way, and closes the collection. */
  close(): Promise<void>;
}

const SHORTEST_TOKEN = 16;
/** How long a shutdown waits for callers that are slow to send or to read. Writes that have begun finish anyway. */
const GRACE_MS = 10_000;

/** Serves the collection in a folder over HTTP. It follows other processes' commits and trainings. */
export async function serve(path: string, options: ServeOptions = {}): Promise<Server> {
  const settings = { ...parseOptions('serve', serveOptions, options), onError: options.onError };
  const { host, port, token, model, threads } = settings;
  // Not by the schema, whose message would quote it.
  if (token !== undefined && !(token.length >= SHORTEST_TOKEN && /^[!-~]+$/.test(token)))
    throw new BisonError(
      'BAD_OPTION',
      `serve: the token must be ${SHORTEST_TOKEN} or more ASCII characters, without spaces.`,
    );
  const [{ buildApp }, { ClickLog }] = await Promise.all([import('./app.js'), import('./click-log.js')]);
  const collection = await Collection.open(path, { create: false, model, threads });
  const folder = resolve(path);
  let log: InstanceType<typeof ClickLog> | undefined;
  const free = () => collection.close().finally(() => log?.close());
  try {
    if (settings.clicks) log = new ClickLog(folder);
    // A model that cannot be loaded is then found now, and the first caller does not wait for one that can.
    await collection.search('warm up', { rerank: options.rerank });
    const app = await buildApp(folder, collection, log, settings);
    await app.listen({ host, port }).catch((error) => {
      throw new BisonError('BAD_OPTION', `serve: ${reason(error)}. Choose another --port or --host.`);
    });
    const { address, family, port: bound } = app.server.address() as AddressInfo;
    const close = async () => {
      const impatience = setTimeout(() => app.server.closeAllConnections(), GRACE_MS);
      await app.close().finally(() => clearTimeout(impatience));
      await free();
    };
    return { url: `http://${family === 'IPv6' ? `[${address}]` : address}:${bound}`, close };
  } catch (error) {
    await free();
    throw storageError(folder, error);
  }
}
