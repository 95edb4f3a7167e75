import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseSafetensors } from '../../dist/src/model/safetensors.js';
import { cosine } from './helpers.js';

/** Two trainings of the model in one folder have moved each weight the same way, and as far. */
export function expectSameMoves(...folders: [start: string, expected: string, found: string]) {
  const [start, expected, found] = folders.map((folder) =>
    parseSafetensors(readFileSync(join(folder, 'model.safetensors'))),
  );
  let compared = 0;
  for (const [name, { data }] of expected) {
    const origin = (i) => start.get(name)?.data[i] ?? (name.endsWith('gate') ? 0.05 : 0);
    const [a, b] = [data, found.get(name).data].map((values) => values.map((value, i) => value - origin(i)));
    // A key's bias has no gradient but rounding, and frozen tables have none at all.
    if (Math.hypot(...a) < 1e-5) continue;
    expect(cosine(a, b), name).toBeGreaterThan(0.999);
    expect(Math.hypot(...b) / Math.hypot(...a), name).toBeCloseTo(1, 1);
    compared++;
  }
  expect(compared).toBeGreaterThan(30);
}
