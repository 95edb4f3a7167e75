import { expect, it } from 'vitest';
import { BASE_MODEL, openCheckpoint } from '../../dist/src/model/checkpoint.js';
import { Generator, loadGenerator } from '../../dist/src/queries/generator.js';
import { openEngine } from '../../dist/src/runtime/engine.js';
import { loadFeaturizer } from '../../dist/src/runtime/tower.js';
import { seeded } from '../support/random.js';

it("fills the base model's holes with what a hub's language model knows", async () => {
  const model = await loadGenerator(
    await openCheckpoint('distilbert/distilbert-base-uncased'),
    await openCheckpoint(BASE_MODEL),
  );
  const featurizer = await loadFeaturizer(model);
  const { ids } = featurizer.tokenizer.pieces('the united states of america');
  const queries = Array.from({ length: 20 }, () => ({
    pieces: ids.with(2, featurizer.tokenizer.mask),
    holes: [{ at: 2 }],
  }));
  await new Generator(await openEngine({ threads: 1 }), model, featurizer).fill(queries, seeded(1));
  expect(queries.filter(({ pieces }) => pieces[2] === ids[2]).length).toBeGreaterThan(16);
});
