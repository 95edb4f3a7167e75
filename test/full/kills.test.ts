import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { Collection } from '../../dist/src/index.js';
import { COMMAND, fileOf, filled, folderOf, freshPath, jsonLines, scores, script, start } from '../support/helpers.js';
import { randomDocuments, seeded } from '../support/random.js';
import { tinyModelFiles } from '../support/tiny-model.js';

const tiny = { model: folderOf(tinyModelFiles()) };

/** What operation n does. Large writes bring on merges, graph files and rebuilds, so kills land in those too. */
function operation(n: number) {
  const some = (count: number) => Array.from({ length: count }, (_, i) => `d${(n * 131 + i) % 2600}`);
  if (n % 41 === 40) return { refresh: true };
  if (n % 4 === 3) return { remove: some(5) };
  return {
    add: some(n === 0 ? 2600 : n % 9 === 8 ? 700 : 3).map((id, i) => ({
      id,
      text: `w${n % 199} w${i % 197} w${i % 31}`,
      n,
    })),
  };
}

function apply(state: Map<string, number>, n: number) {
  const { add = [], remove = [] } = operation(n);
  const next = new Map(state);
  for (const { id } of add) next.set(id, n);
  for (const id of remove) next.delete(id);
  return next;
}

it('keeps every resolved write through 50 kills at random moments', async () => {
  const random = seeded(1);
  const folder = freshPath();
  const collection = await Collection.open(folder, tiny);
  await collection.add(operation(0).add);
  await collection.close();
  let state = apply(new Map(), 0);
  let next = 1;
  for (let kill = 0; kill < 50; kill++) {
    const { child, done } = script(`
      import { writeSync } from 'node:fs';
      const operation = ${operation};
      const collection = await Collection.open(${JSON.stringify(folder)});
      await collection.search('w1');
      writeSync(1, 'ready\\n');
      for (let n = ${next}; ; n++) {
        const { add, remove } = operation(n);
        await (add ? collection.add(add) : remove ? collection.delete(remove) : collection.refresh());
        writeSync(1, n + '\\n');
      }`);
    await Promise.race([once(child.stdout, 'data'), done]);
    // However slow the machine is, some writers get a write done.
    if (kill % 5 === 0) await Promise.race([once(child.stdout, 'data'), done]);
    await sleep(random() * 400);
    child.kill('SIGKILL');
    const { stdout, stderr, signal } = await done;
    expect({ stderr, signal }).toEqual({ stderr: '', signal: 'SIGKILL' });
    for (const _ of stdout.trim().split('\n').slice(1)) state = apply(state, next++);

    const survivor = await Collection.open(folder);
    const { hits } = await survivor.search('w1', { k: 5000, mode: 'semantic' });
    const listed = (entries: Iterable<unknown[]>) => [...entries].map(String).sort().join(' ');
    // The operation under way is one commit, so it is there whole or not at all.
    const found = listed(hits.map(({ id, document }) => [id, document.n]));
    expect([listed(state), listed(apply(state, next))]).toContain(found);
    if (listed(state) !== found || operation(next).refresh) state = apply(state, next++);
    expect((await survivor.check()).documents).toBe(hits.length);
    await survivor.close();
  }
  // A writer that never got anywhere would pass everything above.
  expect(next).toBeGreaterThan(9);
});

it('ends as a clean build does after kills all through a sync', async () => {
  const random = seeded(9);
  const folder = freshPath();
  const collection = await filled(randomDocuments(9000, 2), tiny, folder);
  const wanted = randomDocuments(14_000, 3).slice(1000);
  const args = [COMMAND, 'index', fileOf('new.jsonl', jsonLines(wanted)), '--index', folder, '--sync'];
  for (let wait = 300; ; wait += 100 + random() * 200) {
    const { child, done } = start(process.execPath, args);
    const timer = setTimeout(() => child.kill('SIGKILL'), wait);
    const { code, signal } = await done.finally(() => clearTimeout(timer));
    await collection.check();
    // Nothing is removed until everything has been written.
    if (!(await collection.get('d0'))) expect(await collection.get('d13999')).toBeDefined();
    if (code === 0) break;
    expect(signal).toBe('SIGKILL');
  }
  const keyword = { mode: 'keyword', k: 20_000 };
  expect(await scores(collection, 'w0 w9', keyword)).toEqual(
    await scores(await filled(wanted, { model: 'none' }), 'w0 w9', keyword),
  );
});
