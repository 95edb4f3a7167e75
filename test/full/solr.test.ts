import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { Encoder } from '../../dist/src/index.js';
import { catalogue, cli, filled, folderOf, freshPath, KEYWORD, project, scores, start } from '../support/helpers.js';
import { askFor, clickLog, DOCUMENTS } from '../support/jargon.js';

/** A folder that `.ci/install-solr` has filled. */
const SOLR = process.env.BISON_SOLR;

describe.skipIf(!SOLR)('files for Solr', () => {
  let cloud;
  let url;
  beforeAll(async () => {
    const flags = [
      '-XX:TieredStopAtLevel=1',
      '-Dzookeeper.admin.enableServer=false',
      '-Dzookeeper.4lw.commands.whitelist=*',
    ];
    cloud = start('java', [
      ...flags,
      '-cp',
      `${SOLR}/lib/*`,
      project('test/support/SolrCloud.java'),
      folderOf({ empty: '' }),
    ]);
    url = await vi.waitUntil(() => /ready at (\S+)/.exec(cloud.output.stdout)?.[1], { timeout: 120_000 });
  });
  afterAll(() => cloud.child.stdin.end() && cloud.done);

  async function post(path: string, body?: string, type = 'application/json') {
    const answer: any = await (
      await fetch(`${url}/${path}`, { method: 'POST', body, headers: { 'content-type': type } })
    ).json();
    expect(answer.error?.msg).toBeUndefined();
    return answer;
  }

  /** Exports and loads a collection, and gives its ready query with any parameters replaced. */
  async function load(index: string, name: string) {
    const out = freshPath();
    expect((await cli(['export', '--index', index, '--to', 'solr', '--out', out, '--name', name])).code).toBe(0);
    const read = (file) => readFileSync(join(out, file), 'utf8');
    for (const file of readdirSync(join(out, 'conf')))
      await post(
        `admin/configs?action=UPLOAD&name=${name}&filePath=${file}`,
        read(`conf/${file}`),
        'application/octet-stream',
      );
    await post(
      `admin/collections?action=CREATE&name=${name}&numShards=2&replicationFactor=2&collection.configName=${name}&waitForFinalState=true`,
    );
    for (const file of readdirSync(join(out, 'data'))) await post(`${name}/update?commit=true`, read(`data/${file}`));
    const ready = JSON.parse(read('query.json'));
    return async (params = {}, more = {}) => {
      const body = JSON.stringify({ ...ready, ...more, params: { ...ready.params, ...params } });
      return (await post(`${name}/select?expandMacros=false`, body)).response.docs;
    };
  }

  it('load into SolrCloud, where the query re-ranks by the best passage', async () => {
    const folder = freshPath();
    const long = {
      id: 'long',
      title: 'Notes',
      description: `${'Stays on the shelf in the office. '.repeat(40)} Keep goldfish in a clean aquarium.`,
    };
    const local = await filled([...catalogue(), { ...long, made: { on: '2024-02-01' } }, { id: 'empty' }], {}, folder);
    const search = await load(folder, 'shop');
    expect((await search())[0]).toMatchObject({ id: catalogue()[0].id, document: catalogue()[0] });

    const encoder = await Encoder.fromIndex(folder);
    const text = `stays -stay "\${oops} {!x`;
    const plain = new Map((await search({ text, rq: undefined })).map(({ id, score }) => [id, score]));
    for (const [meaning, first] of [
      ['cold fingers', 'GL-088'],
      ['hot soup', 'FL-500'],
      ['pet fish tank', 'long'],
    ]) {
      const [vector] = await encoder.queries([meaning]);
      const cosines = new Map(await scores(local, meaning, { mode: 'semantic', k: 30 }));
      const found = await search({ text, vector: JSON.stringify([...vector]) });
      for (const { id, score } of found)
        expect(Math.log(score / plain.get(id)) / 2 - 1).toBeCloseTo(cosines.get(id), 2);
      const gain = ({ id, score }) => score / plain.get(id);
      expect(found.reduce((a, b) => (gain(b) > gain(a) ? b : a)).id).toBe(first);
    }
    const filtered = async (filter) => (await search({ text }, { filter })).map(({ id }) => id);
    expect(await filtered('date_made__on:[2024-01-01T00:00:00Z TO *]')).toEqual(['long']);
    expect(await filtered(['value_category:kitchen', 'number_price:[0 TO 100]'])).toEqual(['FL-500']);
  });

  it('make learned clicks searchable, and do not store them', async () => {
    const folder = freshPath();
    await (await filled(DOCUMENTS, KEYWORD, folder)).train({ clicks: clickLog(1200) });
    const [hit] = await (await load(folder, 'jargon'))({ text: askFor(5) }, { fields: '*' });
    expect(hit.id).toBe('d5');
    expect(JSON.stringify(hit)).not.toMatch(/w10\d/);
  });
});
