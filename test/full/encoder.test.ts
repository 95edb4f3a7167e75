import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ort from 'onnxruntime-node';
import { describe, expect, it } from 'vitest';
import { Encoder, readTriples, trainModel } from '../../dist/src/index.js';
import { cli, cosine, fileOf, filled, folderOf, freshPath, jsonLines } from '../support/helpers.js';
import { accuracy, clickLog, DOCUMENTS, QUICK, triplesText } from '../support/jargon.js';
import { tinyModelFiles } from '../support/tiny-model.js';

const model = folderOf(tinyModelFiles());
const triples = fileOf('triples.tsv', triplesText(1200));

describe('training on triples', () => {
  it('resumes, and saves two towers that a collection loads and that ONNX Runtime runs alone', async () => {
    const out = freshPath();
    const options = { out, model, ...QUICK, towers: 'separate', threads: 1 };
    const controller = new AbortController();
    const onProgress = ({ stage, done }) => stage === 'training' && done > 30 && controller.abort();
    await expect(
      trainModel({ triples: readTriples(triples), ...options, onProgress, signal: controller.signal }),
    ).rejects.toThrow(/abort/);
    expect(existsSync(out)).toBe(false);
    const seen = [];
    const { ndcg } = await trainModel({
      triples: readTriples(triples),
      ...options,
      onProgress: ({ stage, done }) => stage === 'training' && seen.push(done),
    });
    expect([seen[0] > 30, ndcg.before < 0.15, ndcg.after > 0.6]).toEqual([true, true, true]);
    expect(readdirSync(out).filter((name) => name.includes('run'))).toEqual([]);
    const texts = DOCUMENTS.map(({ id, title, text }) => ({ id, text: `${title} ${text}` }));
    expect(await accuracy(await filled(texts, { model: out }), 'semantic')).toBeGreaterThan(0.4);

    const graphs = freshPath();
    expect((await cli(['export', '--model', out, '--to', 'onnx', '--precision', 'fp32', '--out', graphs])).code).toBe(
      0,
    );
    const encoder = await Encoder.open(out, { precision: 'fp32' });
    const run = async (file, [{ ids, segments, weights }]) => {
      const integers = (values) => new ort.Tensor(Int32Array.from(values), [1, values.length]);
      const inputs = {
        ids: integers(ids),
        segments: integers(segments),
        positions: integers([...ids.keys()]),
        types: integers([0]),
        weights: new ort.Tensor(Float32Array.from(weights), [1, ids.length, 1]),
      };
      return (await (await ort.InferenceSession.create(join(graphs, file))).run(inputs)).vectors.data as Float32Array;
    };
    const [[query], [[passage]]] = [await encoder.queries(['w101 w3']), await encoder.documents(['w101 w3'])];
    expect(cosine(await run('query.onnx', encoder.queryInputs('w101 w3')), query)).toBeCloseTo(1, 5);
    expect(cosine(await run('document.onnx', encoder.documentInputs('w101 w3')), passage)).toBeCloseTo(1, 5);
    expect(cosine(query, passage)).toBeLessThan(0.99);
    await encoder.close();
  });

  it("takes ids with their texts, counts unknown ones, and has the paper's form as a preset", async () => {
    const log = clickLog(300);
    const files = folderOf({
      'ids.tsv': [...log.map(({ id }, n) => `${n}\t${id.slice(1)}\t${n % 190}`), '0\t1\t999'].join('\n'),
      'queries.tsv': log.map(({ query }, n) => `${n}\t${query}`).join('\n'),
      'collection.tsv': DOCUMENTS.map(({ title }, n) => `${n}\t${title}`).join('\n'),
    });
    const out = freshPath();
    const command = [
      'train',
      '--triples',
      join(files, 'ids.tsv'),
      '--model',
      model,
      '--out',
      out,
      '--preset',
      'paper',
      '--json',
    ];
    expect((await cli(command)).stderr).toMatch(/the triples hold ids.*--queries and --collection/);
    const { stdout, stderr } = await cli([
      ...command,
      '--queries',
      join(files, 'queries.tsv'),
      '--collection',
      join(files, 'collection.tsv'),
    ]);
    expect(JSON.parse(stdout).input).toEqual({ rows: 301, unknownIds: 1, truncated: false });
    expect(stderr).toMatch(/Left out 1 of 301 triples/);
    const json = (file) => JSON.parse(readFileSync(join(out, file), 'utf8'));
    expect([json('config.json').bison_weighting, json('1_Pooling/config.json').pooling_mode_cls_token]).toEqual([
      'raw',
      true,
    ]);
    // w0 is in 19 of the 190 passages, and a query of one word is a quarter of the average length.
    const weight = Math.log(1 + 171.5 / 19.5) / (1 + 1.2 * (0.25 + 0.75 / 4));
    expect((await Encoder.open(out)).queryInputs('w0')[0].weights[1]).toBeCloseTo(weight, 5);
  });

  it.each([
    ['a\tb\n', /line 1: .* does not fit/],
    ['a\t\tb\n', /line 1: a cell is empty/],
    ['', /there are no triples/],
    ['a\tb\tc\n', /too little data/],
  ])('refuses %j, and writes nothing', async (text, message) => {
    const parent = folderOf({ 'triples.tsv': text });
    await expect(
      trainModel({ triples: readTriples(join(parent, 'triples.tsv')), out: join(parent, 'out'), model }),
    ).rejects.toThrow(message);
    expect(readdirSync(parent)).toEqual(['triples.tsv']);
  });

  it('never overwrites a folder', async () => {
    await expect(trainModel({ triples: readTriples(triples), out: model, model })).rejects.toThrow(
      /exists and is not empty/,
    );
  });
});

it('trains, reports and rolls back from the command line', async () => {
  const index = freshPath();
  await cli(['index', fileOf('shop.jsonl', jsonLines(DOCUMENTS)), '--index', index, '--model', 'none']);
  const log = (rows) =>
    fileOf(
      'clicks.csv',
      `Search Term;Product ID\n${rows.map(({ query, id }) => `${query};${id}\n`).join('')}secret;gone\n`,
    );
  const few = await cli(['train', '--index', index, '--clicks', log(clickLog(10)), '--clicks', log(clickLog(30))]);
  expect([few.code, few.stdout, few.stderr]).toEqual([
    0,
    expect.stringMatching(/nothing changed: 30 distinct queries.*too little data/),
    'Left out 2 of 42 rows, whose ids the index does not have.\n',
  ]);
  const { stdout } = await cli(['train', '--index', index, '--clicks', log(clickLog(1200))]);
  expect(stdout).toMatch(
    /^weights +nDCG@10 0\.0000 -> 0\.0000 on .*: no gain.*\nclicks +nDCG@10 0\.0000 -> 0\.\d+ on .*: kept.*: adopted: /s,
  );
  expect((await cli(['info', '--index', index])).stdout).toMatch(/trained +1 time, clicks\^/);
  expect((await cli(['rollback', '--index', index])).stdout).toBe(`${index}: untrained again.\n`);
  expect((await cli(['train', '--index', index])).stderr).toMatch(/give either clicks, or both/);
});

it("gives a collection's own vectors, whatever its id field and language", async () => {
  const folder = freshPath();
  const document = { code: 'w9', title: 'w1 w2' };
  const collection = await filled([document], { model, id: 'code', language: 'german' }, folder);
  const encoder = await Encoder.fromIndex(folder);
  const [[query], [[passage]]] = [await encoder.queries(['w3']), await encoder.documents([document])];
  expect(cosine(query, passage)).toBeCloseTo((await collection.search('w3', { mode: 'semantic' })).hits[0].score, 2);
  await encoder.close();
});
