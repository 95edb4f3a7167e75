import { once } from 'node:events';
import type { Command } from 'commander';
import { reason } from '../../index/errors.js';
import { type ServeOptions, serve } from '../index.js';
import { commaList, indexOption, type RerankFlags, reranking, wholeNumber, withRerank } from './shared.js';
import { note, printLines } from './terminal.js';

async function serveIndex({ index, ...flags }: Omit<ServeOptions, 'rerank'> & RerankFlags & { index: string }) {
  const token = process.env.BISON_TOKEN || undefined;
  const onError = (error: unknown) => note(`bison-search: ${reason(error)}`);
  const server = await serve(index, { ...reranking(flags), token, onError });
  const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  await printLines([`${index}: serving at ${server.url}`]);
  if (!token) note('Writes are off. To allow them, set BISON_TOKEN.');
  if (!/^http:\/\/(127\.|\[::1\])/.test(server.url)) note('Whoever can reach this address can read every document.');
  await stopped;
  await server.close();
}

export function defineServe(program: Command): void {
  const command = program
    .command('serve')
    .description('serve a JSON API and a search page; writes need BISON_TOKEN')
    .addOption(indexOption())
    .option('--port <n>', '0 takes any free one (default: 7700)', wholeNumber)
    .option('--host <address>', 'to listen on (default: 127.0.0.1)')
    .option('--allow-hosts <list>', 'names that it may be called by, beside localhost', commaList)
    .option('--allow-origins <list>', 'other sites whose pages may call it', commaList)
    .option('--trust-proxies <list>', 'addresses whose X-Forwarded-For names the visitor', commaList)
    .option('--no-clicks', "keep no log of visitors' clicks")
    .option('--model <name|dir>', "where the index's model is, if it has moved")
    .option('--threads <n>', 'for encoding documents (default: one for each core)', wholeNumber);
  withRerank(command).action(serveIndex);
}
