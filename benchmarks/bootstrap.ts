import { mean } from '../src/metrics/arithmetic.js';
import { randomFor } from '../src/training/random.js';
import { percentile } from './report.js';

const RESAMPLES = 2000;

/** A 95% interval for the mean over seeds of some measure of the queries, by resampling both. */
export function interval(
  seeds: number,
  queries: number,
  measure: (seed: number, queries: number[]) => number,
): number[] {
  const random = randomFor('bootstrap');
  const drawn = (count: number) => Array.from({ length: count }, () => Math.floor(random() * count));
  const means = Array.from({ length: RESAMPLES }, () => {
    const [chosen, asked] = [drawn(seeds), drawn(queries)];
    return mean(chosen.map((seed) => measure(seed, asked)));
  });
  return [percentile(means, 0.025), percentile(means, 0.975)];
}
