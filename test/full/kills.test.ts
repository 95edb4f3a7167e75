import { expect, it } from 'vitest';
import { COMMAND, fileOf, filled, folderOf, freshPath, jsonLines, scores, start } from '../support/helpers.js';
import { survivesKills } from '../support/kills.js';
import { randomDocuments, seeded } from '../support/random.js';
import { tinyModelFiles } from '../support/tiny-model.js';

const tiny = { model: folderOf(tinyModelFiles()) };
const random = seeded(9);

it('keeps every resolved write through 50 kills at random moments', () => survivesKills(50, 1));

it('ends as a clean build does after kills all through a sync', async () => {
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
