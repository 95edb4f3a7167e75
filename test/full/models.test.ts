import { it } from 'vitest';
import { expectReference, reference } from '../support/reference.js';

const cases = Object.keys(reference.models).flatMap((model) => [
  [model, 'fp32'],
  [model, 'int8'],
]);

it.each(cases)("%s gives the reference libraries' token ids and vectors in %s", (model, precision) =>
  expectReference(model, reference.models[model], precision),
);
