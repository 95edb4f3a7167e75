import { column, facet, type Hit, queryWords, type Result, type Value } from './view.js';

/** How long typing must pause before a search, in milliseconds. */
const PAUSE = 60;
const FACETS = { fields: 4, values: 8, length: 40 };

const part = (id: string) => document.getElementById(id) as HTMLElement;
const input = part('query') as HTMLInputElement;
const say = (text: string) => part('status').replaceChildren(text);
const address = new URL(location.href);

/** The fields that are counted, each with its chosen values. */
const facets = new Map(
  address.searchParams
    .get('facets')
    ?.split(',')
    .map((field) => [field, new Set<Value>()]),
);
let latest = new AbortController();

async function call<T>(path: string, body?: object, signal?: AbortSignal): Promise<T> {
  const post = body && { method: 'POST', body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
  const answer = await (await fetch(path, { ...post, signal })).json();
  if (answer.error) throw new Error(answer.error.message);
  return answer;
}

/** Fields make good facets if their values are short, and many of the hits share them. */
function likelyFacets(hits: Hit[]): string[] {
  const values = new Map<string, unknown[]>();
  for (const { document: fields } of hits) {
    for (const [name, value] of Object.entries(fields))
      values.set(name, [...(values.get(name) ?? []), ...[value].flat()]);
  }
  const isLabel = (value: unknown) => typeof value !== 'object' && String(value).length <= FACETS.length;
  return [...values]
    .map(([name, all]) => ({ name, all: all.filter((value) => value !== null && value !== '') }))
    .filter(({ all }) => all.length > 0 && all.every(isLabel) && new Set(all).size <= 0.7 * all.length)
    .slice(0, FACETS.fields)
    .map(({ name }) => name);
}

const countClick = (ticket: string) =>
  call<{ counted: boolean }>('clicks', { ticket }).then(
    ({ counted }) => (counted ? 'Counted' : 'Already counted'),
    (error) => error.message,
  );

function draw(results: Result[]): void {
  const [first] = results;
  part('words').replaceChildren(...queryWords(first));
  part('columns').replaceChildren(...results.map((result, i) => column(modes[i], result, countClick)));
  const lists = [...facets].map(([field, chosen]) =>
    facet(field, first.facets?.[field] ?? [], chosen, (value) => {
      if (!chosen.delete(value)) chosen.add(value);
      search();
    }),
  );
  part('facets').replaceChildren(...lists);
  say(first.correction ? `Including results for: ${first.correction}` : '');
}

async function search(): Promise<void> {
  latest.abort();
  latest = new AbortController();
  const { signal } = latest;
  const query = input.value;
  address.searchParams.set('q', query);
  history.replaceState(null, '', address);
  if (query.trim() === '') {
    for (const id of ['words', 'columns', 'facets']) part(id).replaceChildren();
    return say(`${documents.toLocaleString('en')} documents.`);
  }
  const tests = [...facets].flatMap(([field, chosen]) => [...chosen].map((value) => ({ [field]: value })));
  const ask = (options: object) => call<Result>('search', { query, prefix: true, ...options }, signal);
  try {
    if (facets.size === 0) for (const field of likelyFacets((await ask({ k: 50 })).hits)) facets.set(field, new Set());
    const shown = { filter: { and: tests }, snippets: true, explain: true };
    const counted = { facets: [...facets.keys()], facetLimit: FACETS.values };
    draw(await Promise.all(modes.map((mode, i) => ask({ mode, ...shown, ...(i === 0 && counted) }))));
  } catch (error) {
    if (!signal.aborted) say((error as Error).message);
  }
}

const { modes, documents } = await call<{ modes: string[]; documents: number }>('health');
let timer: number | undefined;
input.oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(search, PAUSE);
};
input.value ||= address.searchParams.get('q') ?? '';
input.focus();
await search();
