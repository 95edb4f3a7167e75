import { readFileSync } from 'node:fs';
import { BisonError, quote, reason } from '../../index/errors.js';

/** As much of the official client as is used. Make your own for what the environment cannot say, such as AWS signing. */
export interface OpenSearchClient {
  transport: {
    request(params: { method: string; path: string }): PromiseLike<{ body: unknown }>;
  };
  close(): unknown;
}

/** One node's URL or several, or a client. */
export type ClusterAddress = string | string[] | OpenSearchClient;

const CLIENT = '@opensearch-project/opensearch';
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

const refusal = (cause: string) => new BisonError('BAD_OPTION', `url: ${cause}.`);

function nodeOf(text: string, secret: boolean): string {
  // The text is not quoted back, in case a password is what spoils it.
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw refusal('give a node as in https://localhost:9200');
  if (url.username || url.password)
    throw refusal('a password there shows in logs and process lists. Set OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD');
  if (secret && url.protocol === 'http:' && !LOOPBACK.test(url.hostname))
    throw refusal(`${quote(url.origin)} would be sent the password unencrypted. Use https`);
  return url.href;
}

function pem(variable: string): Buffer | undefined {
  const path = process.env[variable];
  try {
    return path ? readFileSync(path) : undefined;
  } catch (error) {
    throw new BisonError('BAD_OPTION', `${variable}: ${reason(error)}. Name a PEM file.`);
  }
}

/** A client for these nodes, with TLS and credentials from the environment, and what to call it in a message. */
export async function connect(urls: string[]): Promise<{ client: OpenSearchClient; place: string }> {
  const { OPENSEARCH_USERNAME: username, OPENSEARCH_PASSWORD: password } = process.env;
  if (!username !== !password)
    throw new BisonError('BAD_OPTION', 'cluster: set both OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD, or neither.');
  const nodes = urls.map((url) => nodeOf(url, Boolean(password)));
  const { Client } = await import('@opensearch-project/opensearch').catch((cause) => {
    throw new BisonError('CLUSTER_FAILED', `cluster: the client is not installed. Run "npm install ${CLIENT}".`, {
      cause,
    });
  });
  const client = new Client({
    nodes,
    auth: username && password ? { username, password } : undefined,
    ssl: { ca: pem('OPENSEARCH_CA'), cert: pem('OPENSEARCH_CERT'), key: pem('OPENSEARCH_KEY') },
    maxRetries: nodes.length - 1,
    requestTimeout: 120_000,
    // A document may have a field called __proto__ or constructor, and JSON.parse makes that a plain property.
    disablePrototypePoisoningProtection: true,
  });
  return { client, place: nodes[0].replace(/\/$/, '') };
}
