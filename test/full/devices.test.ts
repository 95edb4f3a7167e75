import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { Collection, Encoder } from '../../dist/src/index.js';
import { CATALOGUE, cli, cosine, fileOf, folderOf, freshPath, jsonLines } from '../support/helpers.js';
import { triplesText } from '../support/jargon.js';
import { expectSameMoves } from '../support/moves.js';
import { VOCABULARY } from '../support/random.js';
import { tinyModelFiles, tinyWeights } from '../support/tiny-model.js';

/** Devices that this machine has, with commas between. A software Vulkan driver serves for webgpu. */
const DEVICES = process.env.BISON_DEVICES?.split(',') ?? [];

/** Short and long, and enough in all not to be left to the CPU. */
const DOCUMENTS = [3, 20, 20, 29, 30, 60, ...Array(8).fill(126)].map((words, id) => ({
  id,
  text: Array.from({ length: words }, (_, i) => VOCABULARY[(i * i + id) % VOCABULARY.length]).join(' '),
}));
const modelThat = (weighting) => folderOf(tinyModelFiles(tinyWeights(), { bison_weighting: weighting }));

describe.each(DEVICES)('%s', (device) => {
  it.each(['multiply', 'add'])("gives the CPU's vectors, with weights that %s", async (weighting) => {
    const model = modelThat(weighting);
    const vectorsOn = async (options) => {
      const encoder = await Encoder.open(model, { gate: 0.5, ...options });
      return (await encoder.documents(DOCUMENTS).finally(() => encoder.close())).flat();
    };
    const [expected, int8, found] = [
      await vectorsOn({ precision: 'fp32' }),
      await vectorsOn({}),
      await vectorsOn({ device }),
    ];
    expect(found).not.toEqual(int8);
    for (const [i, vector] of expected.entries()) expect(cosine(found[i], vector)).toBeGreaterThan(0.99995);
  });

  it('makes an index that the CPU searches', async () => {
    const [index, input] = [freshPath(), fileOf('documents.jsonl', jsonLines(DOCUMENTS))];
    const made = await cli(['index', input, '--index', index, '--model', modelThat('multiply'), '--device', device]);
    expect(made, made.stderr).toMatchObject({ code: 0 });
    const { stdout } = await cli(['search', DOCUMENTS[4].text, '--index', index, '--mode', 'semantic', '--json']);
    expect(JSON.parse(stdout).hits[0]).toMatchObject({ id: '4', score: expect.closeTo(1, 1) });
  });

  it.each(['multiply', 'add'])('moves every weight as the CPU does, with weights that %s', async (weighting) => {
    const model = modelThat(weighting);
    const triples = fileOf('triples.tsv', triplesText(150));
    const trainedOn = async (device) => {
      const out = freshPath();
      // RAdam's first steps are in proportion to the gradient, where Adam's would hide a wrong size.
      const recipe = ['--optimizer', 'radam', '--learning-rate', '0.02', '--device', device];
      const run = await cli(['train', '--triples', triples, '--model', model, '--out', out, ...recipe]);
      expect(run, run.stderr).toMatchObject({ code: 0 });
      return out;
    };
    expectSameMoves(model, await trainedOn('cpu'), await trainedOn(device));
  });
});

it.skipIf(DEVICES.includes('cuda'))('refuses a device that is absent, before it makes anything', async () => {
  const folder = freshPath();
  await expect(Collection.open(folder, { device: 'cuda' })).rejects.toMatchObject({
    code: 'DEVICE_UNAVAILABLE',
    message: expect.stringMatching(/^cuda: .*NVIDIA/),
  });
  expect(existsSync(folder)).toBe(false);
});

it.skipIf(process.platform !== 'linux')('says so when there is no Vulkan driver', async () => {
  const env = { VK_DRIVER_FILES: freshPath(), VK_ICD_FILENAMES: freshPath() };
  const { code, stderr } = await cli(['index', CATALOGUE, '--index', freshPath(), '--device', 'webgpu'], { env });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/bison-search: webgpu: it did not start.*Vulkan/)]);
});
