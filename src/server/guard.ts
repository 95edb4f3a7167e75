import { hash, timingSafeEqual } from 'node:crypto';
import { isIP } from 'node:net';
import type { FastifyRequest } from 'fastify';
import ipaddr from 'ipaddr.js';
import { quote } from '../../index/errors.js';
import { Refusal } from './refusal.js';

export function sameSecret(a: string, b: string): boolean {
  return timingSafeEqual(hash('sha256', a, 'buffer'), hash('sha256', b, 'buffer'));
}

/**
 * Keeps other sites' pages out. One can point a name of its own at this machine, which the Host shows, or call it
 * across origins, which the Origin does. An IP address cannot be pointed anywhere, and so is always a safe Host.
 */
export function checkCaller(
  { headers }: FastifyRequest,
  allowed: { allowHosts: string[]; allowOrigins: string[] },
): void {
  const { host = '', origin } = headers;
  const name = host.toLowerCase().replace(/:\d+$/, '');
  if (!(name === 'localhost' || isIP(name.replace(/^\[(.*)\]$/, '$1')) || allowed.allowHosts.includes(name)))
    throw new Refusal(403, 'BAD_HOST', `The server does not go by ${quote(name)}. Start it with --allow-hosts.`);
  if (origin !== undefined && ![`http://${host}`, `https://${host}`, ...allowed.allowOrigins].includes(origin))
    throw new Refusal(
      403,
      'BAD_ORIGIN',
      `Pages of ${quote(origin)} may not call the server. Start it with --allow-origins.`,
    );
}

export function checkToken({ headers }: FastifyRequest, token: string | undefined): void {
  if (token === undefined)
    throw new Refusal(403, 'READ_ONLY', 'The server takes no writes. Start it with BISON_TOKEN set.');
  if (!sameSecret(/^Bearer +(.*)/i.exec(headers.authorization ?? '')?.[1] ?? '', token))
    throw new Refusal(401, 'BAD_TOKEN', 'This needs the token, as "Authorization: Bearer TOKEN".');
}

/** What stands for one visitor. With IPv6, one household has all the addresses that share their first 64 bits. */
export function networkOf(address: string): string {
  if (!ipaddr.isValid(address)) return address;
  const parsed = ipaddr.process(address);
  return parsed.toByteArray().slice(0, 8).join();
}
