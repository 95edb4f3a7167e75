import type { Evaluation } from './evaluate.js';

/** How one run differs from a baseline on one metric, over the queries that both were scored on. */
export interface Comparison {
  difference: number;
  wins: number;
  losses: number;
  /** Two-sided, from a paired t-test. */
  p: number;
}

/** P(|T| > t) for Student's distribution, by its finite series (Abramowitz and Stegun, 26.7.3 and 26.7.4). */
function studentTail(t: number, freedom: number): number {
  const angle = Math.atan(Math.abs(t) / Math.sqrt(freedom));
  const odd = freedom % 2;
  let series = 0;
  for (let power = odd, term = Math.cos(angle) ** odd; power <= freedom - 2; power += 2) {
    series += term;
    term *= ((power + 1) / (power + 2)) * Math.cos(angle) ** 2;
  }
  const within = odd ? (2 / Math.PI) * (angle + Math.sin(angle) * series) : Math.sin(angle) * series;
  return Math.max(0, 1 - within);
}

export function pairedTest(differences: number[]): Comparison {
  const n = differences.length;
  const difference = differences.reduce((sum, value) => sum + value, 0) / (n || 1);
  const variance = differences.reduce((sum, value) => sum + (value - difference) ** 2, 0) / (n - 1);
  return {
    difference,
    wins: differences.filter((value) => value > 0).length,
    losses: differences.filter((value) => value < 0).length,
    p: n < 2 || difference === 0 ? 1 : studentTail(difference / Math.sqrt(variance / n), n - 1),
  };
}

/** Compares two evaluations on each metric that they share. */
export function compare(baseline: Evaluation, other: Evaluation): Record<string, Comparison> {
  const before = new Map(baseline.perQuery.map(({ query, metrics }) => [query, metrics]));
  const differences = (name: string) =>
    other.perQuery.flatMap(({ query, metrics }) => {
      const old = before.get(query);
      return old ? [metrics[name] - old[name]] : [];
    });
  const shared = Object.keys(other.metrics).filter((name) => name in baseline.metrics);
  return Object.fromEntries(shared.map((name) => [name, pairedTest(differences(name))]));
}

export const formatP = (p: number) => (p < 0.001 ? 'p<0.001' : `p=${p.toFixed(3)}`);
