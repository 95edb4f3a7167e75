import { enableCompileCache } from 'node:module';

// A process that answers one query. Both libraries load at once, from a cache as our command does.
enableCompileCache();
const [folder, query] = process.argv.slice(2);
const lancedb = import('./lancedb.js');
const [table, [vector]] = await Promise.all([
  lancedb.then(({ open }) => open(folder)),
  import('./transformers.js').then(async ({ loadEncoder }) => (await loadEncoder(1))([query], 256, 1)),
]);
console.log((await (await lancedb).hybrid(table, query, vector)).map(({ id }) => id));
