import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { openCheckpoint } from '../../dist/src/model/checkpoint.js';
import { cli, fileOf, filled, folderOf, freshPath, KEYWORD, open } from '../support/helpers.js';
import { DOCUMENTS, QUICK } from '../support/jargon.js';
import { tinyModelFiles } from '../support/tiny-model.js';
import { clicks, literal, sample } from '../support/training.js';

const TINY = { model: folderOf(tinyModelFiles()), threads: 1 };

describe("a collection's query tower", () => {
  const queries = literal.map(({ query }) => query);

  it('is adopted if it finds what the old one did, with no document encoded again, and can be rolled back', async () => {
    const folder = freshPath();
    const collection = await filled(DOCUMENTS, TINY, folder);
    const [before, { vectors }] = [await sample(collection), await collection.info()];
    const { stdout } = await cli([
      'pretrain',
      '--queries',
      fileOf('log.txt', queries.join('\n')),
      '--index',
      folder,
      '--epochs',
      '1',
    ]);
    expect(stdout).toMatch(/^mlm .*\netc .*\ntop 10 kept +hybrid .*, semantic (8[5-9]|9\d).*\n.*adopted/);
    expect(await collection.info()).toMatchObject({
      vectors,
      learned: { generation: 1, queryTower: expect.any(String) },
    });
    expect(await sample(collection)).not.toEqual(before);
    await collection.check();
    await collection.rollback();
    expect(await sample(collection)).toEqual(before);
  });

  it.each([
    [{}, 'too different'],
    [{ judgments: { clicks: literal } }, 'worse'],
  ])('is refused, with its figures, once it has drifted: %#', async (options, outcome) => {
    const collection = await filled(DOCUMENTS, TINY);
    const result = await collection.pretrain({ queries, optimizer: 'adamw', learningRate: 1, steps: 3, ...options });
    expect(result).toMatchObject({ outcome, overlap: { queries: expect.any(Number) } });
    expect(result.overlap.semantic).toBeLessThan(0.5);
    expect((await collection.info()).learned).toBeUndefined();
  });

  it('can be distilled to fewer layers, and stays that shallow when it is trained', async () => {
    const folder = freshPath();
    const collection = await filled(DOCUMENTS, TINY, folder);
    const result = await collection.pretrain({
      queries,
      layers: 1,
      learningRate: 0.01,
      epochs: 10,
      judgments: { clicks: literal },
    });
    expect(result).toMatchObject({ outcome: 'adopted', stages: [{ objective: 'distillation' }] });
    const trained = await collection.train({ clicks, rungs: ['query-tower'], learningRate: 0.01, epochs: 12 });
    expect(trained.outcome).toBe('adopted');
    const { learned } = await (await open({}, folder)).info();
    expect((await openCheckpoint(join(folder, 'towers', learned.queryTower))).architecture.layers).toBe(1);
  });

  it('goes through ETC before it is first trained to rank, and not again', async () => {
    const folder = freshPath();
    const collection = await filled(DOCUMENTS, TINY, folder);
    const stagesOfTraining = async () => {
      const seen = new Set();
      const onProgress = () => readdirSync(join(folder, 'training')).forEach((name) => void seen.add(name));
      await collection.train({ clicks, rungs: ['query-tower'], ...QUICK, onProgress });
      return ['mlm', 'etc'].filter((stage) => seen.has(`${stage}.run.safetensors`));
    };
    expect(await stagesOfTraining()).toEqual(['mlm', 'etc']);
    expect(await stagesOfTraining()).toEqual([]);
  });

  it('needs vectors, and enough queries to judge by', async () => {
    await expect((await filled(DOCUMENTS, KEYWORD)).pretrain({ queries })).rejects.toThrow(/no query tower/);
    expect((await (await filled(DOCUMENTS, TINY)).pretrain({ queries: queries.slice(0, 30) })).outcome).toBe(
      'too little data',
    );
  });
});
