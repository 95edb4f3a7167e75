import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { type PretrainModelOptions, pretrainModel, readQueryLog } from '../../src/index.js';
import { mean } from '../../src/metrics/arithmetic.js';
import { spanScores } from '../../src/metrics/labels.js';
import type { LabelledSpan } from '../../src/text/spans.js';
import { queryKey } from '../../src/training/held-out.js';
import { randomFor, sample } from '../../src/training/random.js';
import { interval } from '../bootstrap.js';
import { kept } from '../kept.js';
import { printTable } from '../report.js';
import { take } from '../texts.js';
import { examplesIn, homeDepotSpelling, navigational } from './data.js';
import { crossValidated, withHead } from './heads-of.js';

const ENCODERS = ['base', 'mlm', 'electra', 'etc'] as const;
type Encoder = (typeof ENCODERS)[number];
const SHARES = [0.01, 0.1, 1];
const SEEDS = [0, 1, 2];
/** In each of the two stages. */
const STEPS = 1500;
/** Half of the default for all of the labels, and a quarter for spelling, to fit the time. */
const EPOCHS = { ner: 3, spelling: 3 };

const points = (value: number) => (100 * value).toFixed(2);

/**
 * The ETC paper's comparison. One masked language model is trained on the log, and then for as many steps again by each
 * objective, with itself as the generator. Each run has one thread, and is kept in `work`.
 */
export async function compareObjectives(
  data: string,
  options: { work: string; scale: number; jobs: number },
): Promise<void> {
  const work = join(options.work, `etc-${options.scale}`);
  const limit = pLimit(options.jobs);
  const run = <T>(name: string, compute: () => Promise<T>) => limit(kept<T>, join(work, `${name}.json`), compute);
  const [train, dev, allTests] = await Promise.all(
    ['train', 'dev', 'test'].map((split) => examplesIn('ner', join(data, 'queryner', `${split}.conll`))),
  );
  const spelling = await homeDepotSpelling(data);
  const logs = readdirSync(join(data, 'query-logs')).filter((name) => name.endsWith('.txt'));
  const web = await Promise.all(
    logs.map((name) => take(readQueryLog(join(data, 'query-logs', name)), Number.POSITIVE_INFINITY)),
  );
  // Shopping queries are few beside the web's, so each counts three times.
  const shopping = [...train, ...spelling.train].map(({ text }) => ({ query: text, count: 100 }));

  // The web's logs happen to hold a few of the test queries, which are then not scored.
  const logged = new Set([...web.flat(), ...shopping].map(({ query }) => queryKey(query)));
  const unseen = ({ text }: { text: string }) => !logged.has(queryKey(text));
  const [test, intents] = [allTests.filter(unseen), (await navigational(data)).filter(unseen)];
  const typos = spelling.test.filter((pair) => unseen(pair) && unseen({ text: pair.correction }));

  const pretrained = async (name: string, stage: Partial<PretrainModelOptions>) => {
    const out = join(work, name);
    const steps = Math.ceil(options.scale * STEPS);
    await run(name, () =>
      pretrainModel({
        queries: [...web.flat(), ...shopping],
        out,
        steps,
        epochs: 1000,
        minutes: 1e6,
        threads: 1,
        ...stage,
      }),
    );
    return out;
  };
  const model = await pretrained('first', { objective: 'mlm' });
  const settings = await Promise.all(
    ENCODERS.map(async (objective) => ({
      threads: 1,
      model:
        objective === 'base'
          ? undefined
          : await pretrained(objective, {
              objective,
              model,
              seed: 1,
              ...(objective !== 'mlm' && { generator: model }),
            }),
    })),
  );
  const each = <T>(name: string, compute: (own: (typeof settings)[number]) => Promise<T>) =>
    Promise.all(ENCODERS.map((encoder, i) => run(`${encoder}-${name}`, () => compute(settings[i]))));

  const entities = (share: number, seed: number) =>
    each(`ner-${share}-${seed}`, (own) => {
      const some = sample(train, Math.round(share * train.length), randomFor('labels', seed));
      return withHead(
        work,
        { task: 'ner', train: some, dev, seed, epochs: share === 1 ? EPOCHS.ner : undefined, ...own },
        async (heads) => {
          const found: LabelledSpan[][] = [];
          for (const { text } of test) found.push((await heads.understand(text)).entities ?? []);
          return found;
        },
      );
    });
  const nerRow = async (share: number) => {
    const bySeed = await Promise.all(SEEDS.map((seed) => entities(share, seed)));
    const f1 = (encoder: Encoder, seed: number, queries = [...test.keys()]) =>
      spanScores(
        queries.map((i) => test[i].entities),
        queries.map((i) => bySeed[seed][ENCODERS.indexOf(encoder)][i]),
      ).f1;
    const gain = (over: Encoder) => {
      const difference = (seed: number, queries?: number[]) => f1('etc', seed, queries) - f1(over, seed, queries);
      return `${points(mean(SEEDS.map((seed) => difference(seed))))} (${interval(SEEDS.length, test.length, difference).map(points).join(' to ')})`;
    };
    return [
      `NER F1, ${100 * share}% of the labels`,
      ...ENCODERS.map((encoder) => points(mean(SEEDS.map((seed) => f1(encoder, seed))))),
      gain('mlm'),
      gain('base'),
    ];
  };
  const single = async (name: string, scores: Promise<number[]>) => {
    const [base, mlm, electra, etc] = await scores;
    return [name, ...[base, mlm, electra, etc, etc - mlm, etc - base].map(points)];
  };
  const rows = await Promise.all([
    ...SHARES.map(nerRow),
    single(
      'intent F1',
      each('intent', async (own) => (await crossValidated(intents, work, own)).f1),
    ),
    single(
      'spelling accuracy',
      each('spelling', (own) =>
        withHead(
          work,
          { task: 'spelling', train: spelling.train, dev: spelling.dev, epochs: EPOCHS.spelling, ...own },
          async (heads) => (await heads.score('spelling', typos)).accuracy,
        ),
      ),
    ),
  ]);
  printTable('Pre-training objectives, with 95% intervals', [['', ...ENCODERS, 'etc - mlm', 'etc - base'], ...rows]);
}
