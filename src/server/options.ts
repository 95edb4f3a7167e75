import { z } from 'zod';
import type { OpenOptions } from '../collection/open.js';
import { callback, threads } from '../options.js';
import { searchOptions } from '../search/options.js';
import type { RerankOptions } from '../search/rerank.js';

export interface ServeOptions extends Pick<OpenOptions, 'model' | 'threads'> {
  /** 0 takes any free one. Default: 7700. */
  port?: number;
  /** The address to listen on. Whoever can reach it can read every document. Default: 127.0.0.1. */
  host?: string;
  /** The secret that writes need, of 16 characters or more. Without one there are no writes. */
  token?: string;
  /** Names, beside localhost and IP addresses, that a request may call this server by. */
  allowHosts?: string[];
  /** Other sites whose pages may call it, as in `https://shop.example`. */
  allowOrigins?: string[];
  /** Addresses of proxies whose X-Forwarded-For names the visitor. */
  trustProxies?: string[];
  /** Give hits tickets, and log the clicks that bring them back. Default: true. */
  clicks?: boolean;
  /** Let requests ask for re-ranking, with these settings. Default: false. */
  rerank?: boolean | RerankOptions;
  /** Told of each failure that is the server's own. Default: it is printed. */
  onError?: (error: unknown) => void;
}

const origin = z
  .url({ protocol: /^https?$/, error: 'expected an origin, as in https://shop.example' })
  .transform((url) => new URL(url).origin);
const hostName = z.string().regex(/^[\w.-]+$/, 'expected a name, with no scheme or port');

export const serveOptions = z.strictObject({
  port: z.int().min(0).max(65_535).default(7700),
  host: z.string().min(1).default('127.0.0.1'),
  token: z.string().optional(),
  allowHosts: z.array(hostName.toLowerCase()).default([]),
  allowOrigins: z.array(origin).default([]),
  trustProxies: z.array(z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], 'expected an address')).default([]),
  clicks: z.boolean().default(true),
  rerank: searchOptions.shape.rerank,
  onError: callback,
  model: z.string().optional(),
  threads,
});
