import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { marked } from 'marked';
import { expect, onTestFinished, vi } from 'vitest';
import { BASE_MODEL, openCheckpoint } from '../../dist/src/model/checkpoint.js';
import { CATALOGUE, COMMAND, catalogue, folderOf, jsonLines, project, start } from './helpers.js';
import { clickLog, DOCUMENTS, triplesText } from './jargon.js';
import { tinyModelFiles } from './tiny-model.js';

const lines = (rows: unknown[][]) => rows.map((row) => `${row.join('\t')}\n`).join('');
const log = clickLog(300).map(({ query }, n) => ({ n, query, id: catalogue()[n % 28].id }));
const intents = `text\tlabel\n${lines(log.map(({ n, query }) => [query, n % 2 ? 'buy' : 'help']))}`;
const qrels = `query-id\tcorpus-id\tscore\n${lines(log.map(({ n, id }) => [n, id, 1]))}`;

/** The files that the pages leave to the reader. */
const OWN_FILES = {
  'clicks.csv': `query,id,count\n${log.map(({ query, id }) => `${query},${id},1\n`).join('')}`,
  'log.txt': lines(log.map(({ query }) => [query])),
  'intents.csv': intents,
  'test.csv': intents,
  'tagged.conll': log
    .map(
      ({ query }) =>
        `${query
          .split(' ')
          .map((word, i) => `${word} ${['B-category', 'O', 'B-price'][i]}\n`)
          .join('')}\n`,
    )
    .join(''),
  'queries.jsonl': jsonLines(log.map(({ n, query }) => ({ _id: String(n), text: query }))),
  'qrels/train.tsv': qrels,
  'triples.tsv': triplesText(300),
  'queries.train.tsv': lines(log.map(({ n, query }) => [n, query])),
  'collection.tsv': lines(DOCUMENTS.map(({ title }, n) => [n, title])),
  'qidpidtriples.tsv': lines(log.map(({ n }) => [n, n % 100, 100 + (n % 50)])),
};

/** A cache in which a tiny model has the names of the real ones, so that a page trains in seconds. */
export async function standIns() {
  const { revision } = await openCheckpoint(BASE_MODEL);
  const models = [`${BASE_MODEL.replace('/', '--')}/${revision}`, 'intfloat--e5-small-v2/main'];
  const files = Object.entries(tinyModelFiles());
  return folderOf(
    Object.fromEntries(
      models.flatMap((model) => files.map(([name, content]) => [`bison-search/models/${model}/${name}`, content])),
    ),
  );
}

const WITH_SHOP = "import { Collection as Opened } from 'bison-search';\nconst shop = await Opened.open('./shop');\n";

/**
 * Runs a page's `sh` and `js` examples in order, in a project that has the package and the README's `shop`. A block that
 * is marked `not-run`, and a line that calls npm, are left out.
 */
export async function runPage(page: string, { env = {}, before = '', rewrite = (code: string) => code } = {}) {
  const folder = folderOf({ ...OWN_FILES, 'package.json': '{ "type": "module" }' });
  cpSync(dirname(CATALOGUE), join(folder, 'examples'), { recursive: true });
  const bin = join(folder, 'node_modules/.bin');
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, 'bison-search'), `#!/bin/sh\nexec node ${COMMAND} "$@"\n`, { mode: 0o755 });
  symlinkSync(project(''), join(folder, 'node_modules/bison-search'));
  symlinkSync(project('node_modules/@langchain'), join(folder, 'node_modules/@langchain'));
  const variables = { ...env, PATH: `${bin}:${process.env.PATH}`, BISON_TOKEN: 'a-token-for-the-docs', NO_PROXY: '*' };
  const shell = (code: string) =>
    start('bash', ['-ec', `curl() { command curl -fsS "$@"; }\n${code}`], variables, folder);
  const succeeds = async ({ done }, code: string) => {
    const result = await done;
    expect(result.code, `${code}\n${result.stderr}`).toBe(0);
  };
  await succeeds(shell(`bison-search index examples/catalogue.jsonl --index shop\n${before}`), before);

  const blocks = marked
    .lexer(readFileSync(project(page), 'utf8'))
    .filter(({ type, lang }: any) => type === 'code' && ['sh', 'js'].includes(lang));
  expect(blocks).not.toEqual([]);
  for (const { lang, text } of blocks as any[]) {
    const code = rewrite(text);
    if (lang === 'js') {
      writeFileSync(join(folder, 'example.js'), (/\bconst shop\b/.test(code) ? '' : WITH_SHOP) + code);
      await succeeds(start(process.execPath, ['example.js'], variables, folder), code);
      continue;
    }
    const commands = code.replace(/^(\w+=\w+ )?npm .*/gm, '').replaceAll('npx ', '');
    const serving = /^bison-search serve .*/m.exec(commands)?.[0];
    await succeeds(shell(commands.replace(serving ?? '', '')), code);
    if (!serving) continue;
    const server = shell(`exec ${serving}`);
    onTestFinished(async () => void (server.child.kill() && (await server.done)));
    await vi.waitUntil(() => server.output.stdout.includes('http'), { timeout: 60_000 });
  }
}
