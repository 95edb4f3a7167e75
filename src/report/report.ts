import { BisonError } from '../../index/errors.js';
import {
  type EvaluateOptions,
  type Evaluation,
  evaluate,
  inTrecOrder,
  isRelevant,
  type Qrels,
  type Run,
} from '../metrics/evaluate.js';
import { compare, formatP } from '../metrics/significance.js';
import { type Content, html, type Markup, STYLE, table } from './markup.js';

export interface ReportOptions extends EvaluateOptions {
  /** Each query's text, by id. */
  queries?: Map<string, string>;
  /** A line to show a document by, such as its title. */
  labelOf?: (id: string) => Promise<string | undefined> | string | undefined;
}

/** How many queries, hits and missed documents a list shows, how many rows the full table has, and bars a chart. */
const SHOWN = { queries: 10, worst: 20, hits: 10, missed: 5, rows: 5000, bars: 400 };

interface Scored extends Evaluation {
  name: string;
  run: Run;
  /** Each query's score on the first metric. */
  scores: Map<string, number>;
}

const fixed = (value: number | undefined) => value?.toFixed(4);
const signed = (change: number) =>
  html`<span class="${change > 0 ? 'win' : change < 0 ? 'loss' : ''}">${change > 0 && '+'}${fixed(change)}</span>`;

function summary(runs: Scored[]): Markup {
  const metrics = Object.keys(runs[0].metrics);
  const rows = runs.map((run, i) => {
    const tests = i > 0 && compare(runs[0], run);
    const cell = (metric: string) =>
      html`${fixed(run.metrics[metric])}${tests && html`<br><small>${signed(tests[metric].difference)}, ${formatP(tests[metric].p)}</small>`}`;
    return [run.name, ...metrics.map(cell), ...Object.values(run.queries)];
  });
  return html`${table(['Run', ...metrics, 'Judged queries', 'In the run', 'In both'], rows)}
${runs.length > 1 && html`<p><small>Changes are from the first run; p is from a two-sided paired t-test.</small></p>`}`;
}

/** Each query's change, from the best to the worst. Of very many, it draws an even sample. */
function chart(changes: { label: string; change: number }[]): Markup {
  const stride = Math.ceil(changes.length / SHOWN.bars);
  const drawn = changes.filter((_, i) => i % stride === 0);
  const reach = Math.max(1e-9, ...drawn.map(({ change }) => Math.abs(change)));
  const bars = drawn.map(({ label, change }, i) => {
    const height = (Math.abs(change) / reach).toFixed(3);
    return html`<rect class="${change > 0 ? 'win' : 'loss'}" x="${i}" width="0.9" y="${change > 0 ? `-${height}` : 0}" height="${height}"><title>${label}: ${fixed(change)}</title></rect>`;
  });
  return html`<svg role="img" aria-label="Each query's change" viewBox="0 -1 ${drawn.length} 2" preserveAspectRatio="none">${bars}<line x2="${drawn.length}"/></svg>`;
}

function winsAndLosses(baseline: Scored, run: Scored, metric: string, labelOf: (query: string) => string): Markup {
  const changes = [...run.scores]
    .flatMap(([query, after]) => {
      const before = baseline.scores.get(query);
      return before === undefined ? [] : [{ label: labelOf(query), before, after, change: after - before }];
    })
    .sort((a, b) => b.change - a.change);
  const [wins, losses] = [
    changes.filter(({ change }) => change > 0),
    changes.filter(({ change }) => change < 0).reverse(),
  ];
  const list = (title: string, some: typeof changes) =>
    some.length > 0 &&
    table(
      [title, 'Before', 'After', 'Change'],
      some
        .slice(0, SHOWN.queries)
        .map(({ label, before, after, change }) => [label, fixed(before), fixed(after), signed(change)]),
    );
  return html`<h2>${run.name} against ${baseline.name}</h2>
<p>By ${metric} it wins ${wins.length} of ${changes.length} queries, loses ${losses.length} and ties ${changes.length - wins.length - losses.length}.</p>
${chart(changes)}<div class="pair">${list('Largest wins', wins)}${list('Largest losses', losses)}</div>`;
}

/** One query's hits in each run, and the best documents that none of them has there. */
async function hitsOf(
  query: string,
  runs: Scored[],
  grades: Map<string, number>,
  options: ReportOptions,
): Promise<Markup> {
  const shown = async (id: string | undefined): Promise<Content> => {
    if (id === undefined) return '';
    const grade = grades.get(id);
    const judged =
      grade === undefined
        ? html`<small>unjudged</small>`
        : html`<b class="${isRelevant(grade, options.level) ? 'win' : 'loss'}">grade ${grade}</b>`;
    return html`${judged} <bdi>${await options.labelOf?.(id)}</bdi> <small><bdi>${id}</bdi></small>`;
  };
  const tops = runs.map(({ run }) =>
    inTrecOrder(run.get(query) ?? new Map())
      .filter((id) => !(options.ignoreIdenticalIds && id === query))
      .slice(0, SHOWN.hits),
  );
  const rows: Content[][] = [];
  for (let rank = 0; tops.some((top) => rank < top.length); rank++)
    rows.push([rank + 1, ...(await Promise.all(tops.map((top) => shown(top[rank]))))]);
  const missed = inTrecOrder(grades).filter(
    (id) => isRelevant(grades.get(id), options.level) && !tops.flat().includes(id),
  );
  const head = runs.map(({ name, scores }) => html`${name} <small>${fixed(scores.get(query))}</small>`);
  const items = await Promise.all(missed.slice(0, SHOWN.missed).map(async (id) => html`<li>${await shown(id)}</li>`));
  return html`${table(['', ...head], rows, 'hits')}
${missed.length > 0 && html`<p>Relevant, and not among these (${missed.length}):</p><ul>${items}</ul>`}`;
}

/** A page that compares named runs with the first, and needs no other file. Queries are ordered by the first metric. */
export async function formatReport(
  qrels: Qrels,
  named: Iterable<[string, Run]>,
  options: ReportOptions = {},
): Promise<string> {
  const { queries, labelOf: _, ...scoring } = options;
  const runs = [...named].map(([name, run]): Scored => {
    const evaluation = evaluate(qrels, run, scoring);
    const scores = new Map(evaluation.perQuery.map(({ query, metrics }) => [query, Object.values(metrics)[0]]));
    return { name, run, scores, ...evaluation };
  });
  const [baseline, last] = [runs[0], runs.at(-1)];
  if (!last) throw new BisonError('BAD_OPTION', 'report: there is no run. Give one or more, each as [name, run].');
  const [metric] = Object.keys(baseline.metrics);
  const labelOf = (query: string) => (queries?.has(query) ? `${queries.get(query)?.slice(0, 200)} (${query})` : query);

  // No ranking could do better for a query that has no relevant document.
  const answerable = (query: string) =>
    [...(qrels.get(query)?.values() ?? [])].some((grade) => isRelevant(grade, options.level));
  const ordered = [...last.scores].sort(([, a], [, b]) => a - b).map(([query]) => query);
  const worst: Markup[] = [];
  for (const query of ordered.filter(answerable).slice(0, SHOWN.worst)) {
    const hits = await hitsOf(query, runs, qrels.get(query) as Map<string, number>, options);
    const title = html`<bdi>${labelOf(query)}</bdi> <small>${fixed(last.scores.get(query))}</small>`;
    worst.push(html`<details${worst.length < 3 && html` open`}><summary>${title}</summary>${hits}</details>\n`);
  }
  const rows = ordered
    .slice(0, SHOWN.rows)
    .map((query) => [labelOf(query), ...runs.map(({ scores }) => fixed(scores.get(query)))]);

  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Evaluation of ${last.name}</title>
<style>${STYLE}</style>
<h1>Evaluation</h1>
${summary(runs)}
${runs.slice(1).map((run) => winsAndLosses(baseline, run, metric, labelOf))}
<h2>The worst queries of ${last.name}, by ${metric}</h2>
${worst}
<h2>Each query's ${metric}</h2>
<details><summary>${rows.length} of ${ordered.length}, worst first</summary>${table(['Query', ...runs.map(({ name }) => name)], rows)}</details>
</html>
`.text;
}
