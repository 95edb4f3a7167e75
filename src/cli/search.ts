import { type Command, Option } from 'commander';
import { BisonError } from '../../index/errors.js';
import { formatRun, RUN_FORMATS } from '../formats/runs.js';
import type { Explanation, Hit, SearchOptions, SearchResult } from '../index.js';
import { type AnyCollection, type Place, placed, usingAny, withPlace } from './place.js';
import {
  commaList,
  indexOption,
  json,
  jsonOption,
  type RerankFlags,
  reranking,
  using,
  wholeNumber,
  withRanking,
  withRerank,
} from './shared.js';
import { labelOf, note, print, printJson, printLines } from './terminal.js';

interface Flags extends Omit<SearchOptions, 'rerank'>, RerankFlags, Place {
  model?: string;
  queries?: string;
  format?: (typeof RUN_FORMATS)[number];
  json?: boolean;
}

const RUN_DEPTH = 100;
const fixed = (value: number) => value.toFixed(3);

function explained({ keyword, semantic, identifier, deep, rerank }: Explanation): string[] {
  const learned = keyword?.learned === undefined ? [] : [{ word: '(learned)', score: keyword.learned }];
  const words = [...(keyword?.words ?? []), ...learned].map(({ word, score }) => `${word} ${fixed(score)}`).join(' + ');
  return [
    identifier && `identifier  ${fixed(identifier.part)}  the query names this document`,
    keyword && `keyword     ${fixed(keyword.part)}  BM25F ${fixed(keyword.score)}${words ? ` = ${words}` : ''}`,
    semantic && `semantic    ${fixed(semantic.part)}  cosine ${fixed(semantic.score)}`,
    deep && `deep       ${fixed(deep.part)}  kept below the pages before it`,
    rerank && `rerank      ${fixed(rerank.part)}  for the score of the model that re-ranks`,
  ].filter((line) => line !== undefined);
}

function marked({ snippet }: Hit): string[] {
  if (!snippet) return [];
  const mark = (text: string, { start, end }: { start: number; end: number }) =>
    `${text.slice(0, start)}[${text.slice(start, end)}]${text.slice(end)}`;
  return [snippet.highlights.reduceRight(mark, snippet.text).trim()];
}

function render({ hits, facets, words }: SearchResult, offset: number, fields: string[]): string[] {
  const idWidth = hits.reduce((width, { id }) => Math.max(width, Math.min(id.length, 40)), 0);
  return [
    ...(words ? [`Word weights: ${words.map(({ word, weight }) => `${word} ${fixed(weight)}`).join(', ')}`] : []),
    ...hits.flatMap((hit, i) => [
      `${String(offset + i + 1).padStart(2)}  ${fixed(hit.score)}  ${hit.id.padEnd(idWidth)}  ${labelOf(hit.document, fields)}`,
      ...[...marked(hit), ...explained(hit.explanation ?? {})].map((line) => `      ${line}`),
    ]),
    ...Object.entries(facets ?? {}).map(
      ([field, counts]) => `${field}: ${counts.map(({ value, count }) => `${value} (${count})`).join(', ')}`,
    ),
  ];
}

async function show(collection: AnyCollection, result: SearchResult, { json, offset = 0 }: Flags): Promise<void> {
  if (json) return printJson(result);
  if (result.correction) note(`Including results for: ${result.correction}`);
  for (const { filter } of result.entities ?? []) note(`Narrowed to ${JSON.stringify(filter)}`);
  if (result.hits.length === 0) note('Nothing found.');
  const fields = (await collection.info()).fields.map(({ name }) => name);
  return printLines(render(result, offset, fields));
}

async function search(words: string[], flags: Flags): Promise<void> {
  const [place, { queries: path, format, model, exact, json: _, ...options }] = placed(reranking(flags));
  if ((path === undefined) === (words.length === 0)) {
    throw new BisonError('BAD_OPTION', 'search: it takes either a query or --queries FILE. Give one of the two.');
  }
  const queries = path === undefined ? undefined : await (await import('../formats/queries.js')).readQueries(path);
  await usingAny(place, { model }, async (collection) => {
    if (!queries)
      return show(
        collection,
        await collection.search(words.join(' '), { ...options, ...(place.index && { exact }) }),
        flags,
      );
    for await (const [id, results] of collection.run(queries, { k: RUN_DEPTH, ...options }))
      await print(formatRun(id, results, format));
  });
}

function similar(id: string, flags: Flags & { index: string }): Promise<void> {
  const { index, model, json: _, ...options } = flags;
  return using(index, { model }, async (collection) => show(collection, await collection.similar(id, options), flags));
}

function withResults(command: Command, depth: string): Command {
  return withRanking(command, depth)
    .option('--offset <n>', 'pass over this many hits first', wholeNumber)
    .option('--facets <list>', "count these fields' values among the matches", commaList)
    .option('--no-exact', 'walk the graph, as --queries does; for one query, scoring every vector is quicker')
    .option('--snippets', 'show where each hit matches')
    .option('--explain', "show each word's weight and each leg's part in a score")
    .addOption(jsonOption());
}

export function defineSearch(program: Command): void {
  withResults(
    withRerank(withPlace(program.command('search').description('search an index').argument('[query...]'))),
    `10, or ${RUN_DEPTH} with --queries`,
  )
    .option('--prefix', 'let the last word match any word that starts with it')
    .option('--entities <json>', 'filter by the entities in the query, as in {"brand":"maker"}', json)
    .addOption(
      new Option('--queries <file>', 'search for each query in a file, and print a run').conflicts([
        'json',
        'explain',
        'snippets',
        'facets',
      ]),
    )
    .addOption(new Option('--format <form>', "the run's form (default: trec)").choices(RUN_FORMATS))
    .action(search);
  withResults(
    program
      .command('similar')
      .description('find documents like one in the index')
      .argument('<id>')
      .addOption(indexOption()),
    '10',
  ).action(similar);
}
