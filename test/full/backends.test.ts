import { describe, expect, it } from 'vitest';
import { cli, fileOf, folderOf, freshPath } from '../support/helpers.js';
import { clickLog, triplesText } from '../support/jargon.js';
import { expectSameMoves } from '../support/moves.js';
import { tinyModelFiles, tinyWeights } from '../support/tiny-model.js';

const built = process.env.BISON_TENSORFLOW;

describe.skipIf(!built)('the real tfjs-node-gpu', () => {
  // conda-forge's libtensorflow needs a newer C++ library than the system's.
  const env = { NODE_PATH: `${built}/node_modules`, LD_PRELOAD: `${built}/conda/lib/libstdc++.so.6` };
  const triples = fileOf('triples.tsv', triplesText(400));

  it.each([
    ['multiply', ['--dropout', '0.1']],
    ['add', ['--loss', 'sigmoid', '--towers', 'separate', '--batch-size', '250']],
  ])('moves every weight as ONNX Runtime does, with weights that %s and %o', async (weighting, flags) => {
    const model = folderOf(tinyModelFiles(tinyWeights(), { bison_weighting: weighting }));
    // RAdam's first steps are in proportion to the gradient, where Adam's would hide a wrong size.
    const recipe = ['--optimizer', 'radam', '--learning-rate', '0.02', ...flags];
    const [onnx, tensorflow] = await Promise.all(
      ['onnx', 'tensorflow'].map(async (backend) => {
        const out = freshPath();
        const run = await cli(
          [
            'train',
            '--triples',
            triples,
            '--model',
            model,
            '--out',
            out,
            '--backend',
            backend,
            '--threads',
            '1',
            ...recipe,
          ],
          { env },
        );
        expect(run, run.stderr).toMatchObject({ code: 0 });
        return out;
      }),
    );
    expectSameMoves(model, onnx, tensorflow);
  });

  it('pre-trains to the same losses', async () => {
    const log = fileOf(
      'log.txt',
      clickLog(400)
        .map(({ query }) => query)
        .join('\n'),
    );
    const flags = [
      '--queries',
      log,
      '--model',
      folderOf(tinyModelFiles()),
      '--steps',
      '8',
      '--learning-rate',
      '0.01',
      '--json',
    ];
    const [onnx, tensorflow] = await Promise.all(
      ['onnx', 'tensorflow'].map(async (backend) => {
        const run = await cli(['pretrain', ...flags, '--out', freshPath(), '--backend', backend], { env });
        expect(run, run.stderr).toMatchObject({ code: 0 });
        return JSON.parse(run.stdout).stages.map(({ loss }) => loss);
      }),
    );
    expect(tensorflow).toEqual([expect.closeTo(onnx[0], 2), expect.closeTo(onnx[1], 2)]);
  });
});
