import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { Encoder, exportIndex, readQrels, readQueries } from '../../dist/src/index.js';
import { runPage } from '../support/docs.js';
import {
  CATALOGUE,
  catalogue,
  cli,
  fileOf,
  filled,
  folderOf,
  freshPath,
  ids,
  jsonLines,
  KEYWORD,
  project,
  scores,
} from '../support/helpers.js';
import { accuracy, askFor, clickLog, DOCUMENTS, QUICK } from '../support/jargon.js';
import {
  attach,
  dropIndexes,
  freshName,
  idsIn,
  NODES,
  nodes,
  OPENSEARCH,
  rest,
  send,
  useCluster,
} from '../support/opensearch.js';
import { proxyTo } from '../support/proxy.js';
import { randomDocuments, randomText, seeded } from '../support/random.js';
import { shortModel } from '../support/short-model.js';
import { tinyModelFiles, tinyWeights } from '../support/tiny-model.js';

const DATA = process.env.BISON_DATA ?? project('../shared/data');
const tiny = { model: folderOf(tinyModelFiles()) };
const AT = ['--url', NODES.join()];
const sortedIds = (documents) => documents.map(({ id }) => id).sort();

/** An embedded collection, and the same in the cluster. */
async function exported(documents, options = {}) {
  const [folder, name] = [freshPath(), freshName()];
  const local = await filled(documents, options, folder);
  await send(folder, name);
  return { folder, name, local, remote: await attach(name) };
}

describe.skipIf(!OPENSEARCH)('OpenSearch', () => {
  useCluster();

  it('says so when what answers is some other JSON service', async () => {
    const url = await proxyTo(NODES[0], () => [200, {}]);
    const folder = freshPath();
    await filled(catalogue(), KEYWORD, folder);
    await expect(send(folder, freshName(), { url })).rejects.toThrow(/not OpenSearch/);
    await expect(send(folder, freshName(), { url, shards: 2 })).rejects.toThrow(/not OpenSearch/);
  });

  it('runs the examples in its page', () => {
    const name = freshName();
    const rewrite = (code) =>
      code.replaceAll('http://localhost:9200', NODES[0]).replace(/(?<=name:? '?|url, ')shop/g, name);
    return runPage('docs/clusters.md', { rewrite });
  });

  describe('searching', () => {
    let random;
    let shop;
    beforeAll(async () => {
      random = await exported(randomDocuments(400, 1, 200), tiny);
      shop = await exported([...catalogue(), { id: '1917', title: 'Trench' }, { id: 'film', title: 'Made in 1917' }]);
    });

    it.each(['keyword', 'semantic', 'hybrid'])('gives the scores of the embedded index in %s mode', async (mode) => {
      const next = seeded(2);
      for (let i = 0; i < 15; i++) {
        const [query, filter] = [randomText(next, 1 + (i % 4)), i % 2 ? { lot: { lt: 0.3 } } : undefined];
        const truth = new Map(await scores(random.local, query, { mode, filter, k: 400 }));
        const best = [...truth.values()];
        const found = await scores(random.remote, query, { mode, filter });
        expect(found).toHaveLength(Math.min(10, truth.size));
        for (const [rank, [id, score]] of found.entries()) {
          expect(Math.abs(score - truth.get(id))).toBeLessThan(0.03);
          expect(Math.abs(score - best[rank])).toBeLessThan(0.03);
        }
      }
    });

    it('has the server multiply BM25F by a factor of the best cosine in rescore mode', async () => {
      const [keyword, cosines] = [
        new Map(await scores(random.remote, 'w150 w90', { mode: 'keyword', k: 400 })),
        new Map(await scores(random.local, 'w150 w90', { mode: 'semantic', k: 400 })),
      ];
      const found = await scores(random.remote, 'w150 w90', { mode: 'rescore' });
      expect(found).toHaveLength(10);
      for (const [id, score] of found)
        expect(Math.log(score / keyword.get(id)) / 2 - 1).toBeCloseTo(cosines.get(id), 1.5);
    });

    it.each(['keyword', 'semantic', 'hybrid', 'rescore'])(
      'pages without a repeat or a gap in %s mode',
      async (mode) => {
        const pages = await Promise.all(
          [0, 1, 2, 3].map((page) => ids(random.remote, 'w0', { mode, k: 60, offset: 60 * page })),
        );
        expect(pages.flat()).toEqual(await ids(random.remote, 'w0', { mode, k: 240 }));
        expect(new Set(pages.flat()).size).toBe(240);
      },
    );

    it.each([
      ['"flat toe seams" socks', {}],
      ['"seams toe"', {}],
      ['gl088', { k: 1 }],
      ['1917', { mode: 'keyword' }],
      ['headla', { prefix: true, mode: 'keyword' }],
      ['waterprof', { mode: 'keyword' }],
      ['waterprof', { mode: 'keyword', typos: false }],
      ['C++ NOT "', { mode: 'keyword' }],
      ['warm', { mode: 'keyword', facets: ['price', 'Tags'], snippets: true }],
      ['something to cook on', { facets: ['category'], snippets: true, k: 3 }],
      ['cold hands', { rerank: true, k: 3 }],
      [' ', { facets: ['tags'] }],
    ])('answers %j %j as the embedded index does', async (query, options: any) => {
      const shown = async (collection) => {
        const { hits, facets } = await collection.search(query, options);
        const counts = facets && Object.entries(facets).map(([path, values]: any) => [path, new Set(values)]);
        return { hits: hits.map(({ score: _, ...hit }) => hit), counts };
      };
      expect(await shown(shop.remote)).toEqual(await shown(shop.local));
    });

    it('returns no document that has just stopped passing the filter', async () => {
      const { name, remote } = await exported([{ id: 'a', text: 'w1', tenant: 'one' }], KEYWORD);
      const url = await proxyTo(NODES[0], async ({ body, forward }) => {
        if (body.includes('"_source"')) await remote.add([{ id: 'a', text: 'w1', tenant: 'two' }]);
        return forward();
      });
      expect(await ids(await attach(name, {}, url), 'w1', { filter: { tenant: 'one' } })).toEqual([]);
    });

    it('refuses what it cannot do', async () => {
      await expect(shop.remote.search('tent', { filter: { prise: 1 } })).rejects.toThrow(
        /no document has had a field "prise".*price/,
      );
      await expect(shop.remote.search('tent', { filter: { title: { gt: 1 } } })).rejects.toThrow(/holds no numbers/);
      await expect(shop.remote.search('tent', { k: 10_001 })).rejects.toThrow(/over the limit of 10,000/);
      await expect(shop.remote.search('tent', { explain: true })).rejects.toThrow(/no option "explain"/);
      await expect(attach(freshName(), { create: false })).rejects.toMatchObject({ code: 'INDEX_NOT_FOUND' });
      await expect(attach('a,b*')).rejects.toThrow(/name: it cannot be/);
    });

    it('filters as the embedded index does, whatever the fields are called and hold', async () => {
      const paths = ['n', 'deep.list', 'deep', 'a b/é', 'a_.b', 'a._b', '__proto__'];
      const LONG = 'x'.repeat(40_000);
      const numbers = [0, 1, -2.5, '1', 1e21];
      const dates = [
        '2024-01-31',
        '2024-01-31T18:00:00Z',
        '2024-02-01T00:30:00+01:00',
        '1969-07-20',
        '9999-12-31T23:00-05:00',
      ];
      const value = fc.constantFrom(...numbers, ...dates, true, '', 'One', LONG, `${LONG}y`, null);
      const values = fc.array(value, { maxLength: 3 });
      const fields = await fc.sample(fc.array(fc.tuple(fc.constantFrom(...paths), values), { maxLength: 5 }), {
        seed: 1,
        numRuns: 60,
      });
      const documents = [paths.map((path) => [path, [1, dates[0]]]), ...fields].map((entries, i) => ({
        ...Object.fromEntries(entries),
        id: `d${i}`,
        text: 'w1',
      }));
      const { local, remote } = await exported(documents, { ...tiny, fields: ['text'] });
      const bounds = (from) =>
        fc.dictionary(fc.constantFrom('gt', 'gte', 'lt', 'lte'), fc.constantFrom(...from), { minKeys: 1, maxKeys: 3 });
      const test = fc.oneof(
        value,
        values,
        bounds(numbers),
        bounds(dates),
        fc.record({ ne: value }),
        fc.record({ exists: fc.boolean() }),
      );
      const { tree } = fc.letrec<any>((tie) => ({
        tree: fc.oneof(
          { maxDepth: 2 },
          fc.tuple(fc.constantFrom(...paths), test).map((entry) => Object.fromEntries([entry])),
          fc.record({ not: tie('tree') }),
          fc.dictionary(fc.constantFrom('and', 'or'), fc.array(tie('tree'), { maxLength: 3 })),
        ),
      }));
      const agrees = fc.asyncProperty(tree, fc.constantFrom('keyword', 'semantic'), async (filter, mode) => {
        const passing = async (collection) => (await ids(collection, 'w1', { filter, mode, k: 100 })).sort();
        expect(await passing(remote)).toEqual(await passing(local));
      });
      await fc.assert(agrees, { seed: 7, numRuns: 300 });
    });

    it('returns documents as they were given', async () => {
      const documents = [
        JSON.parse(
          '{"id":"__proto__","text":"w1","__proto__":{"a":1},"constructor":{"prototype":2},"":[],"e":{},"a.b":[{},null,[1.5e-7]]}',
        ),
        { id: `${'é'.repeat(2000)}/?#`, text: `w1 ${'w2 '.repeat(3000)}\u0000\u2028 ${'z'.repeat(50_000)}`, _id: 5 },
        { id: 'no text', lot: 1 },
      ];
      const { remote } = await exported(documents, tiny);
      for (const document of documents) expect(await remote.get(document.id)).toEqual(document);
      expect((await ids(remote, 'w1')).sort()).toEqual(sortedIds(documents.slice(0, 2)));
    });
  });

  describe('exporting', () => {
    it('sends only what has changed, deletions included', async () => {
      const documents = randomDocuments(300);
      const { folder, name, local, remote } = await exported(documents, tiny);
      expect(await send(folder, name)).toMatchObject({ sent: 0, unchanged: 300, removed: 0 });
      await local.add([
        { ...documents[0], lot: 7 },
        { id: 'new', text: 'w1', colour: 'red' },
      ]);
      await local.delete(['d1', 'd2']);
      const bulks = [];
      const url = await proxyTo(NODES[0], ({ url, body, forward }) => {
        if (url.includes('_bulk')) bulks.push(body);
        return forward();
      });
      expect(await send(folder, name, { url })).toMatchObject({ sent: 2, unchanged: 297, removed: 2 });
      expect(bulks.join().match(/"_id":"\w+"/g)).toHaveLength(4);
      expect(await idsIn(name)).toEqual([...sortedIds(documents.slice(3)), 'd0', 'new'].sort());
      expect(await ids(remote, 'w1', { filter: { or: [{ colour: 'red' }, { lot: 7 }] } })).toHaveLength(2);
    });

    it('switches the name to a new model only when its index is whole, and searches follow', async () => {
      const { folder, name, local, remote } = await exported(randomDocuments(3000, 1, 60), tiny);
      const [before, old] = [await scores(remote, 'w9', { mode: 'semantic' }), (await remote.info()).index];
      await local.refresh({ model: folderOf(tinyModelFiles(tinyWeights(2))) });
      const stop = new AbortController();
      const onProgress = ({ done }) => done > 0 && stop.abort(new Error('stopped'));
      let bulks = 0;
      const url = await proxyTo(NODES[0], ({ url, forward }) =>
        url.includes('_bulk') && bulks++ > 0 ? [503, {}] : forward(),
      );
      await expect(send(folder, name, { url, signal: stop.signal, onProgress })).rejects.toThrow('stopped');
      expect(Object.keys(await rest('GET', `_alias/${name}`))).toEqual([old]);
      expect(await scores(remote, 'w9', { mode: 'semantic' })).toEqual(before);

      const { sent, unchanged, to } = await send(folder, name);
      expect([sent + unchanged, sent > 0, unchanged > 0]).toEqual([3000, true, true]);
      expect(Object.keys(await rest('GET', `${name}-*`)).sort()).toEqual([to, `${name}-statistics`]);
      expect(await ids(remote, 'w9', { mode: 'semantic', k: 3 })).toEqual(
        await ids(local, 'w9', { mode: 'semantic', k: 3 }),
      );
      await expect(attach(name, tiny)).rejects.toMatchObject({ code: 'MODEL_MISMATCH' });
      expect((await rest('GET', `${name}/_mapping`))[to].mappings._meta.bison.fingerprint).toBe(
        (await local.info()).fingerprint,
      );
    });

    it('loses nothing that it did not send, nor most of what it did, unless it is forced', async () => {
      const { folder, name, local, remote } = await exported(randomDocuments(10), KEYWORD);
      await remote.add([{ id: 'direct', text: 'w1' }]);
      await local.delete('d0');
      await send(folder, name);
      expect(await idsIn(name)).toContain('direct');
      await expect(send(folder, name, { shards: 1 })).rejects.toThrow(/would lack the 1 documents/);
      await local.delete(['d1', 'd2', 'd3', 'd4', 'd5']);
      await expect(send(folder, name)).rejects.toMatchObject({ code: 'SYNC_REFUSED' });
      expect(await idsIn(name)).toHaveLength(10);
      await send(folder, name, { shards: 1, force: true });
      expect(await idsIn(name)).toEqual(['d6', 'd7', 'd8', 'd9']);

      const other = freshName();
      await rest('PUT', `${other}/_doc/1`, { id: 'theirs' });
      await expect(send(folder, other, { force: true })).rejects.toThrow(/something else in the cluster has this name/);
      expect(await idsIn(other)).toEqual(['theirs']);
    });

    it('does not replace an index with one of other documents, or one that was written to meanwhile', async () => {
      const { folder, name, remote } = await exported(randomDocuments(10), KEYWORD);
      const wrong = freshPath();
      await filled(catalogue(), { ...KEYWORD, language: 'none' }, wrong);
      await expect(send(wrong, name)).rejects.toThrow(/would remove 10 of its 10/);
      const url = await proxyTo(NODES[0], async ({ url, forward }) => {
        if (url.includes('_bulk')) await remote.add([{ id: 'meanwhile', text: 'w1' }]);
        return forward();
      });
      await expect(send(folder, name, { url, shards: 1 })).rejects.toThrow(/would lack the 1 documents/);
      expect(await remote.delete('meanwhile')).toEqual({ deleted: 1 });
    });

    it('waits for a slow cluster, and sends again what it turned away or never answered', async () => {
      const [folder, name, documents] = [freshPath(), freshName(), randomDocuments(4000, 1, 600)];
      await filled(documents, KEYWORD, folder);
      const seen = { bulks: 0, open: 0, most: 0 };
      const url = await proxyTo(NODES[0], async ({ url, body, forward }) => {
        if (!url.includes('_bulk')) return forward();
        const turn = seen.bulks++;
        if (turn === 0) return [429, { error: { type: 'rejected_execution_exception' } }];
        seen.most = Math.max(seen.most, ++seen.open);
        const [status, answer] = await forward(turn === 1 ? `${body.split('\n').slice(2).join('\n')}` : body);
        seen.open--;
        if (turn === 1) answer.items.unshift({ index: { status: 429, error: { reason: 'queue is full' } } });
        return turn === 2 ? [] : [status, answer];
      });
      await send(folder, name, { url });
      expect(await idsIn(name)).toEqual(sortedIds(documents));
      expect(seen.bulks).toBeGreaterThan(10);
      expect(seen.most).toBeLessThanOrEqual(4);
    });

    it('names a document that is refused, sends the rest, and leaves the name alone', async () => {
      const [folder, name] = [freshPath(), freshName()];
      await filled([...randomDocuments(5), { id: 'odd', text: 'w1', lot: 0.125 }], KEYWORD, folder);
      const url = await proxyTo(NODES[0], ({ body, forward }) =>
        forward(body.replace('"number_lot":[0.125]', '"number_lot":["x"]')),
      );
      await expect(send(folder, name, { url })).rejects.toThrow(/the document "odd" was refused \(.*"x"/);
      expect((await rest('GET', name)).status).toBe(404);
      const skipped = [];
      expect(await send(folder, name, { url, onBadRow: (error) => skipped.push(error) })).toMatchObject({
        sent: 0,
        unchanged: 5,
      });
      expect([skipped.length, (await idsIn(name)).length]).toEqual([1, 5]);
    });

    it('takes TLS and credentials from the environment, and never prints them', async () => {
      const keys = folderOf({ empty: '' });
      const [key, cert] = [join(keys, 'key.pem'), join(keys, 'cert.pem')];
      const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
      execFileSync(
        'openssl',
        ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject],
        { stdio: 'ignore' },
      );
      const url = await proxyTo(
        NODES[0],
        ({ headers, forward }) =>
          headers.authorization === `Basic ${btoa('ann:s3cr:et@')}` ? forward() : [401, 'Unauthorized'],
        { key: readFileSync(key), cert: readFileSync(cert) },
      );
      const [folder, name] = [freshPath(), freshName()];
      await filled(randomDocuments(5), KEYWORD, folder);
      const env = { OPENSEARCH_USERNAME: 'ann', OPENSEARCH_PASSWORD: 's3cr:et@', OPENSEARCH_CA: cert };
      const attempt = async (changes, at = url) => {
        const args = ['export', '--index', folder, '--to', 'opensearch', '--url', at, '--name', name];
        const { stdout, stderr } = await cli(args, { env: { ...env, ...changes } });
        expect(stdout + stderr).not.toMatch(/s3cr/);
        return stdout + stderr;
      };
      expect(await attempt({ OPENSEARCH_CA: '' })).toMatch(/TLS failed.*OPENSEARCH_CA/);
      expect(await attempt({ OPENSEARCH_PASSWORD: 's3cr' })).toMatch(/access is refused/);
      expect(await attempt({}, url.replace('//', '//ann:s3cr@'))).toMatch(/Set OPENSEARCH_USERNAME/);
      expect(await attempt({}, 'http://search.invalid')).toMatch(/unencrypted/);
      expect(await attempt({})).toMatch(/5 sent/);
    });

    it('makes learned clicks searchable, and returns them to no one', async () => {
      const [folder, name] = [freshPath(), freshName()];
      const local = await filled(DOCUMENTS, KEYWORD, folder);
      await send(folder, name);
      await local.train({ clicks: [...clickLog(1200), { query: 'zqxjv smithson', id: 'd5', count: 3 }] });
      await send(folder, name);
      const remote = await attach(name);
      expect(await accuracy(remote)).toBeGreaterThan(0.9);
      const ours = await remote.search('zqxjv', { snippets: true });
      const theirs = await rest('POST', `${name}/_search`, {
        query: { match: { learned: 'zqxjv' } },
        _source: true,
        fields: ['*'],
        stored_fields: ['*'],
        highlight: { fields: { learned: {} } },
      });
      expect([ours.hits[0].id, theirs.hits.hits[0]._id]).toEqual(['d5', 'd5']);
      const shown = [
        ours,
        theirs,
        await rest('GET', `${name}/_termvectors/d5?fields=learned,terms`),
        await rest('GET', name),
      ];
      expect(JSON.stringify(shown)).not.toMatch(/zqx|smithson/);
      expect(await ids(remote, 'zqx', { prefix: true })).toEqual([]);
      expect(await ids(remote, '"zqxjv smithson"')).toEqual([]);
    });

    it('searches with the trained query tower, and with no other', async () => {
      const [folder, name] = [freshPath(), freshName()];
      const local = await filled(DOCUMENTS, tiny, folder);
      await send(folder, name);
      await local.train({ clicks: clickLog(1200), rungs: ['query-tower'], ...QUICK });
      expect(await send(folder, name)).toMatchObject({ sent: 0 });
      const towers = freshPath();
      cpSync(join(folder, 'towers'), towers, { recursive: true });
      const trained = await accuracy(local, 'semantic');
      expect(trained).toBeGreaterThan(0.3);
      expect(await accuracy(await attach(name, { towers }), 'semantic')).toBeCloseTo(trained, 1.5);
      for (const options of [{}, { towers: tiny.model }])
        await expect((await attach(name, options)).search(askFor(0))).rejects.toMatchObject({ code: 'MODEL_MISMATCH' });
    });

    it('writes files that load, with a query that runs', async () => {
      const [folder, out, name] = [freshPath(), freshPath(), freshName()];
      await filled(catalogue(), {}, folder);
      await exportIndex(folder, { to: 'opensearch', out, name });
      const read = (file) => readFileSync(join(out, file), 'utf8');
      expect(await rest('PUT', name, read('index.json'))).toMatchObject({ acknowledged: true });
      for (const file of readdirSync(join(out, 'data')))
        expect(await rest('POST', `${name}/_bulk?refresh`, read(`data/${file}`))).toMatchObject({ errors: false });
      const query = JSON.parse(read('query.json'));
      const first = async (params) =>
        (await rest('POST', `${name}/_search/template`, { ...query, params })).hits.hits[0]._source.id;
      expect(await first(query.params)).toBe(catalogue()[0].id);
      const encoder = await Encoder.fromIndex(folder);
      const [mittens, flask] = await encoder.queries(['cold fingers', 'hot soup']);
      const text = 'stays stay "{{';
      expect([await first({ text, vector: [...mittens] }), await first({ text, vector: [...flask] })]).toEqual([
        'GL-088',
        'FL-500',
      ]);
    });
  });

  describe('writing', () => {
    it('adds, replaces, syncs and deletes, and bad input changes nothing', async () => {
      const name = freshName();
      const remote = await attach(name, tiny);
      expect([await ids(remote, 'w1'), await remote.delete('d0')]).toEqual([[], { deleted: 0 }]);
      const documents = randomDocuments(20);
      await expect(remote.add([...documents, documents[0]])).rejects.toMatchObject({ code: 'DUPLICATE_ID' });
      expect((await rest('GET', name)).status).toBe(404);
      expect(await remote.add(documents)).toMatchObject({ added: 20 });
      const next = [{ id: 'd0', note: 'w199 w198' }, { id: 'x', text: 'w1' }, ...documents.slice(1, 15)];
      expect(await remote.add(next, { sync: true })).toEqual({
        added: 1,
        updated: 1,
        unchanged: 14,
        removed: 5,
        skipped: 0,
      });
      expect(await ids(remote, '"w199 w198"')).toEqual(['d0']);
      expect(await remote.delete(['x', 'x', 'absent'])).toEqual({ deleted: 1 });
      await expect(remote.add([], { sync: true })).rejects.toMatchObject({ code: 'SYNC_REFUSED' });
      expect(await idsIn(name)).toEqual(sortedIds(documents.slice(0, 15)));
      await expect(attach(name, { language: 'french' })).rejects.toMatchObject({ code: 'SETTINGS_CONFLICT' });
      await remote.close();
      await expect(remote.search('w1')).rejects.toMatchObject({ code: 'CLOSED' });
    });

    it('lets several processes each encode a part, against one snapshot', async () => {
      const [name, documents] = [freshName(), randomDocuments(600)];
      const input = fileOf('corpus.jsonl', jsonLines(documents));
      const index = (part, ...more) =>
        cli(['index', input, ...AT, '--name', name, '--model', tiny.model, '--part', part, '--json', ...more]);
      const added = (await Promise.all(['1/3', '2/3', '3/3'].map((part) => index(part)))).map(
        ({ stdout, stderr }) => JSON.parse(stdout || stderr).added,
      );
      expect(added.reduce((a, b) => a + b)).toBe(600);
      expect(Math.min(...added)).toBeGreaterThan(150);
      expect(await idsIn(name)).toEqual(sortedIds(documents));
      await rest('POST', `${name}-statistics/_refresh`);
      expect((await rest('GET', `${name}-statistics/_count`)).count).toBe(1);
      expect(Object.keys(await rest('GET', `${name}-*`))).toHaveLength(2);
      expect(JSON.parse((await index('2/3', '--sync')).stdout)).toMatchObject({ unchanged: added[1], removed: 0 });
      expect((await index('4/3')).stderr).toMatch(/no more than the number of parts/);
    });

    it('serves the commands', async () => {
      const at = [...AT, '--name', freshName()];
      await cli(['index', CATALOGUE, ...at]);
      expect((await cli(['search', 'cold hands', ...at, '-k', '1'])).stdout).toMatch(/GL-088 +Hearth Mittens/);
      expect((await cli(['delete', 'GL-088', ...at])).stdout).toMatch(/1 deleted/);
      expect(JSON.parse((await cli(['info', ...at, '--json'])).stdout)).toMatchObject({ documents: 27, shards: 2 });
    });
  });

  it.skipIf(!existsSync(DATA)).each([
    ['nfcorpus', '2'],
    ['msrd', '1'],
  ])('ranks %s within .015 of the embedded index', async (set, passages) => {
    const [folder, name] = [freshPath(), freshName()];
    // Whole passages take minutes to encode on a processor without VNNI. The cluster benchmark uses them.
    await cli(['index', join(DATA, set), '--index', folder, '--model', await shortModel(32), '--passages', passages]);
    await send(folder, name, { shards: 2, replicas: 0 });
    const qrels = join(DATA, set, 'qrels/test.tsv');
    const asked = new Set((await readQrels(qrels)).keys().take(150));
    const queries = [...(await readQueries(join(DATA, set, 'queries.jsonl')))].filter(([id]) => asked.has(id));
    const file = fileOf('queries.jsonl', jsonLines(queries.map(([id, text]) => ({ id, text }))));
    const judged = ['--queries', file, '--qrels', qrels, '--skip-missing'];
    const ndcg = async (place) =>
      JSON.parse((await cli(['eval', ...place, ...judged, '--metrics', 'ndcg@10', '-k', '10', '--json'])).stdout)
        .metrics['ndcg@10'];
    const embedded = await ndcg(['--index', folder]);
    expect(embedded).toBeGreaterThan(0.36);
    const gap = Math.abs((await ndcg([...AT, '--name', name])) - embedded);
    expect(gap).toBeLessThan(0.015);
    // One leg alone can come that close, and a cluster that had lost the other must not pass.
    for (const mode of ['keyword', 'semantic'])
      expect(gap).toBeLessThan((embedded - (await ndcg(['--index', folder, '--mode', mode]))) / 2);
  });

  describe('when a node is killed', () => {
    const documents = randomDocuments(8000, 3, 200);
    const name = freshName();
    // A node that comes back would first recover every index of the tests above.
    beforeAll(dropIndexes);

    it('an export loses and doubles nothing', async () => {
      const folder = freshPath();
      await filled(documents, tiny, folder);
      let killed;
      let sentBefore = 0;
      const onProgress = ({ done }) => {
        if (done > 0) killed ??= nodes('kill', '2').then(() => sentBefore);
        sentBefore = done;
      };
      expect(await send(folder, name, { onProgress })).toMatchObject({ sent: 8000 });
      expect(await killed).toBeLessThan(8000);
      expect(await idsIn(name)).toEqual(sortedIds(documents));
      await nodes('start', '2');
    });

    it('no query fails or changes its answer', async () => {
      await rest('GET', `_cluster/health/${name}?wait_for_active_shards=4&timeout=60s`);
      const remote = await attach(name);
      // So few pass that the vector leg is exact, and the same on any replica.
      const answer = (n) => ids(remote, `w${20 + n} w${90 + n}`, { filter: { lot: { lt: 0.01 } }, k: 3 });
      const clients = [0, 1, 2, 3, 4, 5];
      const expected = await Promise.all(clients.map(answer));
      let left = Number.POSITIVE_INFINITY;
      const asking = clients.map(async (n) => {
        while (left-- > 0) expect(await answer(n)).toEqual(expected[n]);
      });
      const killing = nodes('kill', '2').then(() => {
        left = 100;
      });
      await Promise.all([...asking, killing]);
      await nodes('start', '2');
    });
  });
});
