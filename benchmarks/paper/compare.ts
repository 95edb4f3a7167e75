import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { hashOf } from '../../index/documents.js';
import { BisonError } from '../../src/index.js';
import { mean } from '../../src/metrics/arithmetic.js';
import { minus } from '../../src/training/held-out.js';
import { runJob } from '../../src/training/process.js';
import { interval } from '../bootstrap.js';
import { kept } from '../kept.js';
import { printTable } from '../report.js';
import type { Task } from './task.js';
import type { Contender, Form } from './trial.js';

interface Row {
  name: string;
  contender: Contender;
  /** What it is compared with. */
  baseline?: Contender;
  seeds: number;
  /** Forms that might become the default are compared on dev queries, and on the first data set alone. */
  exploring?: boolean;
}

const unweighted = (form: Form): Form => {
  const { layers, pooling, tokens, steps } = form;
  return { layers, pooling, weighting: 'multiply', gate: 0, steering: 0, tokens, steps };
};

/** `scale` multiplies every run's steps. */
function rowsFor(scale: number): Row[] {
  const steps = (count: number) => Math.ceil(scale * count);
  const shallow: Form = {
    layers: 3,
    pooling: 'cls',
    weighting: 'add',
    gate: 0.5,
    steering: 30,
    tokens: 64,
    steps: steps(120),
  };
  const standard: Form = {
    layers: 6,
    pooling: 'mean',
    weighting: 'multiply',
    gate: 0.05,
    steering: 30,
    tokens: 64,
    steps: steps(48),
  };
  const main = (name: string, form: Form): Row => ({ name, contender: form, baseline: unweighted(form), seeds: 3 });
  const against = (name: string, changes: Partial<Form>): Row => ({
    name,
    contender: { ...shallow, ...changes },
    baseline: shallow,
    seeds: 1,
  });
  const explore = (name: string, changes: Partial<Form>): Row => ({
    ...main(`  dev: ${name}`, { ...standard, ...changes }),
    seeds: 1,
    exploring: true,
  });
  return [
    main('3 layers, added weights, against none', shallow),
    against('  weights per piece, against words', { ablation: 'pieces' }),
    against('  one segment, against one for each field', { ablation: 'union' }),
    against('  IDF, against BM25', { ablation: 'idf' }),
    {
      ...against("the paper's exact form", { weighting: 'raw', gate: 1, steering: 0, loss: 'sigmoid' }),
      baseline: undefined,
    },
    main('6 layers, the default, against none', standard),
    explore('the default', {}),
    explore('gates ten times as quick', { steering: 300 }),
    explore('added weights', { weighting: 'add', gate: 0.25 }),
    explore('gate 0.3, on a ramp', { gate: 0.3, ramp: true }),
    explore('weighted pooling from 0.5', { power: 0.5 }),
    explore('few-shot, a sixth of the steps', { steps: steps(8) }),
    explore('128 tokens, half the steps', { tokens: 128, steps: steps(24) }),
    { name: 'C-DSSM, from scratch', contender: { cDssm: true, steps: steps(1000) }, seeds: 1 },
  ];
}

/** BISON against the same network without weights. Finished runs are kept in `work`, so it can be resumed; empty that after a change to the code. */
export async function comparePaper(tasks: Task[], { work, scale }: { work: string; scale: number }): Promise<void> {
  const limit = pLimit(availableParallelism());
  const started = new Map<string, Promise<number[] | string>>();

  async function run(task: Task, contender: Contender, seed: number): Promise<number[] | string> {
    const began = Date.now();
    const result = await runJob<unknown, number[], never>(
      new URL('./trial.js', import.meta.url),
      { task, contender, seed },
      { emit() {} },
    ).catch((error) => {
      if (error instanceof BisonError && /collapsed|finite/.test(error.message)) return error.message;
      throw error;
    });
    console.error(
      task.name,
      JSON.stringify(contender),
      seed,
      Array.isArray(result) ? mean(result).toFixed(4) : result,
      `${Math.round((Date.now() - began) / 1000)} s`,
    );
    return result;
  }

  const scores = (task: Task, contender: Contender, seeds: number) =>
    Promise.all(
      Array.from({ length: seeds }, (_, seed) => {
        const key = hashOf(JSON.stringify([task.name, task.judged.queries, contender, seed])).toString('hex');
        if (!started.has(key))
          started.set(
            key,
            limit(() => kept(join(work, 'paper', key), () => run(task, contender, seed))),
          );
        return started.get(key) as Promise<number[] | string>;
      }),
    );

  async function cells(task: Task, { name, contender, baseline, seeds, exploring }: Row): Promise<(string | number)[]> {
    const [own, plain] = await Promise.all([
      scores(task, contender, seeds),
      baseline ? scores(task, baseline, seeds) : [],
    ]);
    const failure = [...own, ...plain].find((result) => typeof result === 'string');
    if (failure) return [name, seeds, failure];
    const split = (values: number[]) => (exploring ? values.slice(0, task.firstTest) : values.slice(task.firstTest));
    const [weighted, bare] = ([own, plain] as number[][][]).map((runs) => runs.map(split));
    if (!baseline) return [name, seeds, mean(weighted.flat()).toFixed(4)];
    const differences = weighted.map((values, seed) => minus(values, bare[seed]));
    const percent = (difference: number) =>
      `${difference < 0 ? '' : '+'}${((100 * difference) / mean(bare.flat())).toFixed(1)}%`;
    const means = [weighted, bare].map((values) => mean(values.flat()).toFixed(4));
    return [
      name,
      seeds,
      ...means,
      percent(mean(differences.flat())),
      interval(seeds, differences[0].length, (seed, queries) => mean(queries.map((query) => differences[seed][query])))
        .map(percent)
        .join(' to '),
      seeds > 1 ? differences.map(mean).map(percent).join(' ') : '',
    ];
  }

  const tables = tasks.map((task, i) => {
    const fielded = task.lexicon.fields.filter(({ averageLength }) => averageLength > 0).length > 1;
    const applies = ({ exploring, contender }: Row) =>
      (i === 0 || !exploring) && (fielded || (contender as Form).ablation !== 'union');
    return Promise.all(
      rowsFor(scale)
        .filter(applies)
        .map((row) => cells(task, row)),
    );
  });
  for (const [i, rows] of (await Promise.all(tables)).entries()) {
    printTable(`${tasks[i].name}: semantic nDCG@10`, [
      ['', 'seeds', 'nDCG', 'against', 'gain', '95% interval', 'by seed'],
      ...rows,
    ]);
  }
}
