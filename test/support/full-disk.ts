import { expect } from 'vitest';
import { folderOf, open, scriptArgs, start } from './helpers.js';
import { tinyModelFiles } from './tiny-model.js';

/**
 * Writes until the disk refuses, under the shell command `limit`. Then, after `lift`, nothing that resolved may be
 * lost.
 */
export async function survivesFullDisk(folder: string, limit: string, lift = () => {}) {
  await (await open({ model: folderOf(tinyModelFiles()) }, folder)).close();
  const writer = scriptArgs(`
    const collection = await Collection.open(${JSON.stringify(folder)});
    let resolved = 0;
    try {
      for (;; resolved += 100) {
        await collection.add(Array.from({ length: 100 }, (_, i) => ({ id: resolved + i, text: 'w1 w' + i, pad: { text: 'x'.repeat(600) } })));
      }
    } catch (error) {
      console.log(JSON.stringify({ resolved, code: error.code, hits: (await collection.search('w1')).hits.length }));
    }`);
  const { stdout } = await start('sh', ['-c', `${limit}; exec "$@"`, 'sh', process.execPath, ...writer]).done;
  const { resolved, ...failure } = JSON.parse(stdout);
  expect(failure).toEqual({ code: 'STORAGE_FAILED', hits: 10 });
  lift();
  const collection = await open({}, folder);
  expect((await collection.check()).documents).toBe(resolved);
  expect((await collection.add([{ id: 'after', text: 'w2' }])).added).toBe(1);
  await collection.close();
}
