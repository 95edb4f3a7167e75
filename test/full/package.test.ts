import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { CATALOGUE, fileOf, filled, folderOf, freshPath, jsonLines, project, start } from '../support/helpers.js';
import { randomDocuments } from '../support/random.js';
import { tinyModelFiles } from '../support/tiny-model.js';

const { devDependencies } = JSON.parse(readFileSync(project('package.json'), 'utf8'));

async function run(cwd: string, [program, ...args]: string[], env = {}) {
  const { code, stdout, stderr } = await start(program, args, env, cwd).done;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

/** The main job, as the body of a program that has `Collection`. */
const JOB = `
async function main() {
  const films = await Collection.open('./films');
  await films.add([{ id: '1', title: 'Thieves break into a dream' }, { id: '2', title: 'A fisherman finds a wreck' }]);
  console.log((await films.search('heist while asleep')).hits[0].id);
  await films.close();
}
main();`;

const TYPED = `
import { Collection, type Hit, serve } from 'bison-search';
import { BisonRetriever } from 'bison-search/langchain';
export async function typed(): Promise<Hit<{ id: string; year: number }>[]> {
  const films = await Collection.open<{ id: string; year: number }>('./typed');
  // @ts-expect-error
  await films.search('a', { mode: 'psychic' });
  await new BisonRetriever({ collection: films }).invoke('a');
  await serve('./typed', { port: 0 });
  return (await films.search('a')).hits;
}
${JOB}`;

const PROGRAMS = {
  'job.mjs': `import { Collection } from 'bison-search';${JOB}`,
  'job.cjs': `const { Collection } = require('bison-search');${JOB}`,
  'plain.mts': `import { Collection } from 'bison-search';${JOB}`,
  'plain.cts': `import { Collection } from 'bison-search';${JOB}`,
  'typed.mts': TYPED,
};

describe('the package', () => {
  const repository = freshPath();
  let tarball;
  let files;
  const env = { ONNXRUNTIME_NODE_INSTALL: 'skip' };

  beforeAll(async () => {
    // The working tree as a repository of its own, so that nothing is built in the checkout while other tests use it.
    const tracked = execFileSync('git', ['ls-files', '-co', '--exclude-standard'], {
      cwd: project(''),
      encoding: 'utf8',
    });
    for (const file of tracked
      .trim()
      .split('\n')
      .filter((file) => existsSync(project(file))))
      cpSync(project(file), join(repository, file));
    const git = ['git', '-c', 'user.name=test', '-c', 'user.email=test@example.org'];
    for (const step of [
      ['init', '-q'],
      ['add', '-A'],
      ['commit', '-qm', 'Test'],
    ])
      await run(repository, [...git, ...step]);
    await run(repository, ['ln', '-s', project('node_modules')]);
    const [packed] = JSON.parse(await run(repository, ['npm', 'pack', '--json', '--foreground-scripts=false']));
    [tarball, files] = [join(repository, packed.filename), packed.files.map(({ path }) => path)];
  });

  async function install(source: string, more = {}) {
    const app = folderOf({ 'package.json': '{ "private": true }', ...PROGRAMS });
    await run(app, ['npm', 'install', '--no-audit', '--prefer-offline', source], { ...env, ...more });
    return { app, command: join(app, 'node_modules/.bin/bison-search') };
  }

  async function doesTheMainJob({ app, command }) {
    await run(app, [command, 'index', CATALOGUE, '--index', 'shop']);
    expect(await run(app, [command, 'search', 'cold hands', '--index', 'shop', '-k', '1'])).toMatch(/Hearth Mittens/);
    const compile = (...more) =>
      run(app, [project('node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', '--target', 'esnext', ...more]);
    await compile('plain.mts', 'plain.cts');
    for (const program of ['job.mjs', 'job.cjs', 'plain.mjs', 'plain.cjs'])
      expect(await run(app, ['node', program])).toBe('1\n');

    const server = start(command, ['serve', '--index', 'shop', '--port', '0'], {}, app);
    const url = await vi.waitUntil(() => /http\S+/.exec(server.output.stdout)?.[0], { timeout: 60_000 });
    for (const path of ['', 'page.js', 'page.css']) expect((await fetch(`${url}/${path}`)).status).toBe(200);
    server.child.kill();
    await server.done;
    return compile;
  }

  it('holds only what runs', () => {
    const kept =
      /^(dist\/(src|index)\/.*\.(js|d\.ts)|src\/server\/page\/.*\.(html|css)|package\.json|README\.md|LICENSE)$/;
    expect(files.filter((file) => !kept.test(file))).toEqual([]);
  });

  it('installs from a tarball, and its optional peers are optional', async () => {
    const installed = await install(tarball);
    const { app, command } = installed;
    const compile = await doesTheMainJob(installed);
    expect(existsSync(join(app, 'node_modules/hnswlib-node/build/Release/addon.node'))).toBe(true);
    const args = ['export', '--index', 'shop', '--to', 'opensearch', '--url', 'http://127.0.0.1:1', '--name', 'shop'];
    expect((await start(command, args, {}, app).done).stderr).toMatch(/npm install @opensearch-project\/opensearch/);

    await run(
      app,
      ['npm', 'install', '--no-audit', '--prefer-offline', `@langchain/core@${devDependencies['@langchain/core']}`],
      env,
    );
    // LangChain's own declarations are not ours to check.
    await compile('--skipLibCheck', 'typed.mts');
    expect(await run(app, ['node', 'typed.mjs'])).toBe('1\n');
    expect(await run(app, ['node', '-p', "require('bison-search/langchain').BisonRetriever.name"])).toBe(
      'BisonRetriever\n',
    );
  });

  it('installs from a git URL with no compiler, and search is then exact', async () => {
    const installed = await install(`git+${pathToFileURL(repository)}`, { CC: 'false', CXX: 'false' });
    const { app, command } = installed;
    expect(existsSync(join(app, 'node_modules/hnswlib-node'))).toBe(false);
    await doesTheMainJob(installed);

    // This index has a graph, which must neither be needed there nor be spoilt.
    const [index, documents] = [freshPath(), randomDocuments(6000)];
    const here = await filled(documents.slice(0, 3000), { model: folderOf(tinyModelFiles()) }, index);
    const there = async (...args) => JSON.parse(await run(app, [command, ...args, '--index', index, '--json']));
    await there('index', fileOf('more.jsonl', jsonLines(documents)));
    expect([(await there('info')).exact, (await there('check')).graph, (await here.info()).exact]).toEqual([
      true,
      'none',
      false,
    ]);
    const everything = await here.rerank(
      'w3 w9',
      documents.map(({ id }) => id),
      { model: 'towers', depth: 6000 },
    );
    const { hits } = await there('search', 'w3 w9', '--mode', 'semantic', '-k', '100', '--no-exact');
    expect(hits.map(({ score }) => score)).toEqual(everything.slice(0, 100).map(({ score }) => score));
    expect((await here.check()).graph).toBe('ok');
  });
});
