import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { sliceOf } from '../../dist/src/training/held-out.js';
import { filled, folderOf, freshPath, ids, KEYWORD, open, script } from '../support/helpers.js';
import { accuracy, askFor, clickLog, DOCUMENTS, inSlice, QUICK } from '../support/jargon.js';
import { seeded } from '../support/random.js';
import { safetensors, tinyModelFiles, tinyWeights } from '../support/tiny-model.js';
import { clicks, literal, model, outcomes, sample, storedClicks, TINY, trainedOnce } from '../support/training.js';

describe('learned clicks', () => {
  const SECRET = 'zqxjv';
  const trained = trainedOnce(KEYWORD, { clicks: [...clicks, { query: `${SECRET} smithson`, id: 'd5', count: 3 }] });

  it('are adopted, and find documents by words that they do not hold', async () => {
    const { collection } = await trained.copy();
    expect(trained.result).toMatchObject({ outcome: 'adopted', input: { rows: 1201, unknownIds: 0 } });
    expect(outcomes(trained.result)).toEqual({ weights: 'no gain', clicks: 'kept' });
    expect(await accuracy(collection)).toBeGreaterThan(0.9);
    expect(await collection.check()).toMatchObject({ documents: DOCUMENTS.length });
  });

  it('appear in no hit, snippet, explanation, completion, phrase or report', async () => {
    const { collection } = await trained.copy();
    const result = await collection.search(SECRET, { explain: true, snippets: true });
    expect(result.hits.map(({ id }) => id)).toEqual(['d5']);
    expect(result.hits[0].explanation.keyword).toMatchObject({ words: [], learned: result.hits[0].score });
    expect(result.words[0].documents).toBe(0);
    const shown = [
      result.hits,
      await collection.get('d5'),
      await collection.info(),
      await collection.similar('d5', { explain: true }),
      trained.result,
    ];
    expect(JSON.stringify(shown)).not.toMatch(/zqx|smithson/);
    expect(await ids(collection, 'zqx', { prefix: true })).toEqual([]);
    expect(await ids(collection, `"${SECRET} smithson"`)).toEqual([]);
  });

  it('survive upserts, the rebuilds that those bring, and a refresh, and go with their document', async () => {
    const { collection, folder } = await trained.copy();
    for (let round = 0; round < 12; round++) await collection.add([{ id: 'd5', title: `w${round}` }]);
    expect(await ids(collection, SECRET)).toEqual(['d5']);
    await collection.check();
    await collection.add(DOCUMENTS.map((document) => ({ ...document, price: 1 })));
    expect((await collection.info()).deleted).toBe(0);
    await collection.refresh();
    expect(await sample(collection)).toEqual(await sample((await trained.copy()).collection));

    await collection.delete('d5');
    await collection.add([DOCUMENTS[5]]);
    expect(await ids(collection, SECRET)).toEqual([]);
    await collection.check();
    await collection.close();
    expect(readFileSync(join(folder, 'index.sqlite')).includes(`${SECRET} smithson`)).toBe(false);
  });

  it('do not come back for a document that is deleted, and another added in its place, during a training', async () => {
    const { collection } = await trained.copy();
    let replaced;
    const onRung = () => {
      replaced ??= Promise.all([collection.delete('d5'), collection.add([{ id: 'd5', title: 'other' }])]);
    };
    const more = clickLog(2400, 2).map(({ query, id }) => ({ id, query: query.replaceAll('w', 'v') }));
    expect((await collection.train({ clicks: more, onRung })).outcome).toBe('adopted');
    await replaced;
    expect(await ids(collection, SECRET)).toEqual([]);
  });

  it('add up over trainings, which roll back one at a time', async () => {
    const collection = await filled(DOCUMENTS, KEYWORD);
    const untrained = await sample(collection);
    const [early, late] = [true, false].map((half) =>
      clickLog(2400).filter(({ id }) => Number(id.slice(1)) < 95 === half),
    );
    await collection.train({ clicks: early });
    const first = await sample(collection);
    expect(await accuracy(collection)).toBeLessThan(0.55);
    expect((await collection.train({ clicks: late })).outcome).toBe('adopted');
    expect(await accuracy(collection)).toBeGreaterThan(0.9);

    expect(await collection.rollback()).toEqual({ generation: 1 });
    expect(await sample(collection)).toEqual(first);
    expect(await collection.rollback()).toEqual({ generation: 0 });
    expect(await sample(collection)).toEqual(untrained);
    await expect(collection.rollback()).rejects.toThrow(/nothing to roll back/);
  });

  it('are hidden from the held-out queries that judge them, in a second training too', async () => {
    // Each held-out query is a word of its own, so only its own click could find its document.
    const unique = Array.from({ length: 4000 }, (_, n) => ({ query: `u${n}`, id: `d${n % 190}` })).filter(
      ({ query }) => sliceOf(query) !== 'training',
    );
    const log = [...clicks.filter(inSlice('training')), ...unique];
    const { collection } = await trained.copy();
    await collection.rollback();
    await collection.train({ clicks: [...clicks, ...unique] });
    expect(await ids(collection, unique[0].query)).toEqual([unique[0].id]);
    const again = await collection.train({ clicks: log });
    const share = clicks.filter(inSlice('choosing')).length / again.queries.choosing;
    expect(again.outcome).toBe('no gain');
    for (const { ndcg } of again.rungs) expect(ndcg.after).toBeLessThanOrEqual(share);
  });
});

describe('what is not adopted', () => {
  async function unchanged(documents, settings, options) {
    const folder = freshPath();
    const collection = await filled(documents, settings, folder);
    const before = await sample(collection);
    const result = await collection.train(options);
    expect(await sample(collection)).toEqual(before);
    expect([(await collection.info()).learned, storedClicks(folder), readdirSync(join(folder, 'training'))]).toEqual([
      undefined,
      [],
      ['write.lock'],
    ]);
    return result;
  }

  it('too little data, with unknown ids counted', async () => {
    const log = [...clicks.slice(0, 60), { query: 'w100', id: 'gone' }, { query: ' ', id: 'd1' }];
    expect(await unchanged(DOCUMENTS, KEYWORD, { clicks: log })).toMatchObject({
      outcome: 'too little data',
      input: { rows: 62, unknownIds: 1, unusableQueries: 1 },
    });
  });

  it('clicks that have nothing to do with their queries, though a few pages have most of them', async () => {
    const random = seeded(2);
    const shuffled = clickLog(3000).map(({ query }) => ({ query, id: `d${Math.floor(random() ** 6 * 190)}` }));
    const result = await unchanged(DOCUMENTS, TINY, { clicks: shuffled, ...QUICK, epochs: 1 });
    // Showing the popular pages to everyone does raise the figure.
    expect(Math.max(...result.rungs.map(({ ndcg }) => (ndcg ? ndcg.after - ndcg.before : 0)))).toBeGreaterThan(0.1);
    expect(result.outcome).toBe('no gain');
  });

  it.each([
    [1e-12, /no gain/],
    [0.3, /no gain|harmful/],
    [1e30, /failed.*the loss is not finite/],
  ])('a tower that a learning rate of %d has ruined or left alone', async (learningRate, report) => {
    const options = { clicks: literal, rungs: ['query-tower'], learningRate, epochs: 1, batchSize: 128 };
    expect(JSON.stringify((await unchanged(DOCUMENTS, TINY, options)).rungs)).toMatch(report);
  });

  it('anything, when there is no time', async () => {
    expect(outcomes(await unchanged(DOCUMENTS, KEYWORD, { clicks, minutes: 1e-6 }))).toEqual({
      weights: 'no time',
      clicks: 'no time',
    });
  });

  it('a tower for vectors that a refresh has replaced meanwhile', async () => {
    const own = folderOf(tinyModelFiles());
    const collection = await filled(DOCUMENTS, { model: own, threads: 1 });
    let refreshed;
    const onProgress = ({ stage }) => {
      if (stage !== 'training' || refreshed) return;
      writeFileSync(join(own, 'model.safetensors'), safetensors(tinyWeights(2)));
      refreshed = collection.refresh({ model: own });
    };
    await expect(collection.train({ clicks, ...QUICK, rungs: ['query-tower'], onProgress })).rejects.toMatchObject({
      code: 'SETTINGS_CONFLICT',
    });
    await refreshed;
  });

  it('a gain at the cost of documents without clicks', async () => {
    // Each product comes in three kinds, which people ask for by other names. Those with clicks would bury the rest.
    const products = DOCUMENTS.flatMap(({ id, title }) =>
      [0, 1, 2].map((kind) => ({ id: `${id}-${kind}`, title: `${title} k${kind}` })),
    );
    const log = products.flatMap(({ id, title }) =>
      [0, 1, 2, 3, 4].map((n) => ({ id, query: `${title.replace('k', 's')} x${n}` })),
    );
    const { outcome, ndcg, guards } = (await unchanged(products, KEYWORD, { clicks: log })).rungs.at(-1);
    expect([outcome, ndcg.after > ndcg.before + 0.1, guards.unclicked.after < guards.unclicked.before - 0.1]).toEqual([
      'harmful',
      true,
      true,
    ]);
  });

  it.each([
    [{}, /either clicks, or both queries and qrels/],
    [{ clicks: 'log.csv' }, /clicks cannot be "log.csv"/],
    [{ clicks: [...clicks, { query: 'secret' }] }, /click 1201: its id is missing or wrong\. A click is/],
    [{ clicks, minutes: 0 }, /minutes cannot be 0/],
    [{ clicks, backend: 'tensorflow' }, /tfjs-node-gpu did not load.*Install it/],
  ])('anything from bad input %#', async (options, message) => {
    const collection = await filled(DOCUMENTS, KEYWORD);
    await expect(collection.train(options)).rejects.toThrow(message);
    expect((await collection.info()).learned).toBeUndefined();
  });
});

it('fits field weights to judgments, in which grade 0 is no positive', async () => {
  const documents = Array.from({ length: 400 }, (_, n) => [
    { id: `right${n}`, title: 'plain', brand: `t${n}` },
    { id: `wrong${n}`, title: `t${n}`, brand: 'plain' },
  ]).flat();
  const queries = new Map(Array.from({ length: 400 }, (_, n) => [`q${n}`, `t${n} x`]));
  const qrels = new Map(
    Array.from({ length: 400 }, (_, n) => [
      `q${n}`,
      new Map([
        [`right${n}`, 1],
        [`wrong${n}`, 0],
      ]),
    ]),
  );
  const named = documents.map((document) => ({ ...document, title: `${document.id} ${document.title}` }));
  const collection = await filled(named, KEYWORD);
  expect(await ids(collection, 't7')).toEqual(['wrong7', 'right7']);
  expect(outcomes(await collection.train({ queries, qrels })).weights).toBe('kept');
  expect(await ids(collection, 't7')).toEqual(['right7', 'wrong7']);
  await collection.refresh({ fields: ['title^2', 'brand'] });
  expect(await ids(collection, 't7')).toEqual(['wrong7', 'right7']);
});

describe('a live collection', () => {
  it('answers searches and takes writes during training, and switches all at once', async () => {
    const collection = await filled(DOCUMENTS, TINY);
    const top = async () =>
      (await ids(collection, askFor(40), { mode: 'semantic' }))
        .filter((id) => id !== 'late')
        .slice(0, 5)
        .join();
    const seen = [await top()];
    let writes;
    const onProgress = ({ stage }) => {
      if (stage === 'training')
        writes ??= Promise.all([
          collection.add([{ id: 'late', title: 'w3 w77 w78' }]),
          collection.delete('d0'),
          collection.train({ clicks }).catch((error) => error.message),
        ]);
    };
    let result;
    collection
      .train({ clicks, ...QUICK, rungs: ['both-towers'], onProgress })
      .catch((error) => error)
      .then((done) => {
        result = done;
      });
    while (!result) {
      await setTimeout(20);
      seen.push(await top());
    }
    // The last search in the loop may have begun before the switch.
    seen.push(await top());
    expect(result.outcome).toBe('adopted');
    expect((await writes)[2]).toMatch(/another training is using the index/);
    expect(seen.filter((hits, i) => hits !== seen[i - 1])).toEqual([seen[0], await top()]);
    expect((await ids(collection, 'w3 w77 w78', { mode: 'semantic' }))[0]).toBe('late');
    expect(await collection.check()).toMatchObject({ documents: DOCUMENTS.length });
  });

  it('resumes a training that was stopped, and is unchanged meanwhile', async () => {
    const collection = await filled(DOCUMENTS, TINY);
    const controller = new AbortController();
    const options = { clicks, ...QUICK, rungs: ['query-tower'] };
    const onProgress = ({ stage, done }) => stage === 'training' && done > 50 && controller.abort();
    await expect(collection.train({ ...options, onProgress, signal: controller.signal })).rejects.toThrow(/abort/);
    expect((await collection.info()).learned).toBeUndefined();
    const seen = [];
    const result = await collection.train({
      ...options,
      onProgress: ({ stage, done }) => stage === 'training' && seen.push(done),
    });
    expect([result.outcome, seen[0] > 50]).toEqual(['adopted', true]);
  });

  it('drops its towers for another model, and says what to do if one is damaged', async () => {
    const folder = freshPath();
    const collection = await filled(DOCUMENTS, TINY, folder);
    await collection.train({ clicks, ...QUICK, rungs: ['query-tower'] });
    const { queryTower } = (await collection.info()).learned;
    const copy = freshPath();
    await collection.backup(copy);
    writeFileSync(join(copy, 'towers', queryTower, 'model.safetensors'), 'lost');
    const damaged = await open({}, copy);
    await expect(damaged.search('w1')).rejects.toThrow(/missing or damaged.*rollback/);
    await expect(damaged.check()).rejects.toMatchObject({ code: 'INDEX_DAMAGED' });
    await damaged.rollback();
    await damaged.train({ clicks, ...QUICK, rungs: ['query-tower'] });
    await damaged.check();

    const other = folderOf(tinyModelFiles(tinyWeights(2)));
    await collection.refresh({ model: other });
    expect(await sample(collection)).toEqual(await sample(await filled(DOCUMENTS, { model: other })));
    await collection.refresh();
    expect(existsSync(join(folder, 'towers', queryTower))).toBe(false);
  });

  it('never loads TF.js in the process that searches, even to train', async () => {
    const { stdout, stderr } = await script(`
      import { createRequire } from 'node:module';
      const collection = await Collection.open(${JSON.stringify(freshPath())}, { model: ${JSON.stringify(model)} });
      await collection.add(${JSON.stringify(DOCUMENTS)});
      const { rungs } = await collection.train({ clicks: ${JSON.stringify(clicks.slice(0, 400))}, epochs: 0.1, rungs: ['query-tower'] });
      await collection.search('w1');
      const loaded = (name) => Object.keys(createRequire(process.cwd()).cache).some((path) => path.includes(name));
      console.log(rungs.length, loaded('onnxruntime'), loaded('tensorflow'));`).done;
    expect([stdout, stderr]).toEqual(['1 true false\n', '']);
  });
});
