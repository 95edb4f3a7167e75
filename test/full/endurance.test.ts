import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { survivesFullDisk } from '../support/full-disk.js';
import { filled, folderOf, freshPath, script } from '../support/helpers.js';
import { randomDocuments } from '../support/random.js';
import { tinyModelFiles } from '../support/tiny-model.js';

const tiny = { model: folderOf(tinyModelFiles()) };

it('loses nothing on a disk that really fills', async ({ skip }) => {
  const disk = freshPath();
  mkdirSync(disk);
  skip(
    spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=8m', 'tmpfs', disk]).status !== 0,
    'mounting a small disk needs root on Linux',
  );
  onTestFinished(() => void execFileSync('umount', ['-l', disk]));
  await survivesFullDisk(disk, 'true', () => execFileSync('mount', ['-o', 'remount,size=64m', disk]));
});

/**
 * Resident megabytes in the second quarter of some rounds and in the last. Each is the least of several readings, since
 * the allocator gives memory back at times of its own, and only a leak raises the floor.
 */
async function memoryOver(rounds: number, setUp: string, round: string): Promise<number[]> {
  const source = `${setUp}
    for (let i = 1; i <= ${rounds}; i++) {
      ${round}
      if (i % ${rounds / 20} === 0) { gc(); console.log(process.memoryUsage().rss / 1e6); }
    }`;
  const { stdout, stderr } = await script(source, ['--expose-gc']).done;
  expect(stderr).toBe('');
  const readings = stdout.trim().split('\n').map(Number);
  return [readings.slice(5, 10), readings.slice(15)].map((quarter) => Math.min(...quarter));
}

it('levels off over 10,000 single adds', async () => {
  const [half, end] = await memoryOver(
    10_000,
    `const collection = await Collection.open(${JSON.stringify(freshPath())}, ${JSON.stringify(tiny)});`,
    `await collection.add([{ id: i % 500, text: 'w1 w' + (i % 199) + ' w' + (i % 197) }]); if (i % 10 === 0) await collection.search('w1');`,
  );
  expect(end - half).toBeLessThan(50);
});

it.each([
  ['a model', () => [randomDocuments(10), {}]],
  ['a graph', () => [randomDocuments(10_000), tiny]],
])('levels off over 100 cycles of opening %s and closing', async (_, contents) => {
  const folder = freshPath();
  await filled(...contents(), folder);
  const cycle = `const collection = await Collection.open(${JSON.stringify(folder)}); await collection.search('w1'); await collection.close();`;
  const [half, end] = await memoryOver(100, '', cycle);
  expect(end - half).toBeLessThan(75);
});
