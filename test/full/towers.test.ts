import { describe, expect, it } from 'vitest';
import { Encoder } from '../../dist/src/index.js';
import { cosine, filled, freshPath, open, scores } from '../support/helpers.js';
import { accuracy, askFor, DOCUMENTS, QUICK } from '../support/jargon.js';
import { clicks, outcomes, sample, TINY, trainedOnce } from '../support/training.js';

describe.each([
  ['query-tower', { rungs: ['query-tower'] }],
  ['both-towers', { rungs: ['both-towers'] }],
  ['both-towers', { rungs: ['both-towers'], towers: 'separate' }],
])('the %s rung with %o', (rung, options) => {
  const trained = trainedOnce(TINY, { clicks, ...QUICK, ...options });

  it('learns the jargon, for documents that are added later too', async () => {
    expect(outcomes(trained.result)).toEqual({ [rung]: 'kept' });
    const { collection } = await trained.copy();
    await collection.delete(DOCUMENTS.map(({ id }) => id).slice(1));
    await collection.add(DOCUMENTS);
    expect(await accuracy(collection, 'semantic')).toBeGreaterThan(0.3);
  });

  it('is kept by a refresh and a backup, and undone by a rollback', async () => {
    const { collection } = await trained.copy();
    const after = await sample(collection);
    await collection.refresh();
    const copy = freshPath();
    await collection.backup(copy);
    await collection.rollback();
    expect(await sample(collection)).toEqual(trained.untrained);
    expect(await sample(await open({}, copy))).toEqual(after);
  });

  it('gives an encoder, and a saved model, that rank as the collection does', async () => {
    const { collection, folder } = await trained.copy();
    const out = freshPath();
    const own = await Encoder.fromIndex(folder);
    await own.save(out);
    const rebuilt = await filled(
      DOCUMENTS.map(({ text, title, id }) => ({ id, text, title })),
      { model: out },
    );
    const expected = await scores(collection, askFor(9), { mode: 'semantic' });
    expect(await scores(rebuilt, askFor(9), { mode: 'semantic' })).toEqual(expected);
    for (const encoder of [own, await Encoder.open(out)]) {
      const [[query], [[passage]]] = [
        await encoder.queries([askFor(9)]),
        await encoder.documents([await collection.get(expected[0][0])]),
      ];
      expect(cosine(query, passage)).toBeCloseTo(expected[0][1], 2);
      await encoder.close();
    }
  });
});
