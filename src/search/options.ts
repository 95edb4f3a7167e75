import { z } from 'zod';
import { exceeded } from '../../index/errors.js';
import type { FacetCount } from '../../index/filters/column.js';
import type { Filter } from '../../index/filters/filter.js';
import { LIMITS } from '../limits.js';
import { parseOptions } from '../options.js';
import type { Entity } from '../text/spans.js';
import type { Explanation, QueryWord } from './explain.js';
import { MODES, type Mode } from './fusion.js';
import { type RerankOptions, rerankOptions } from './rerank.js';
import type { Snippet } from './snippets.js';

/** For each type of entity, the field that must hold its text, or a function that gives its filter. */
export type EntityMapping = Record<string, string | ((entity: Entity) => Filter | undefined)>;

export interface SearchOptions {
  /** How many hits to return. Default: 10. */
  k?: number;
  /** How many to pass over first. Pages of an unchanged collection neither repeat nor skip a document. Default: 0. */
  offset?: number;
  /** Default: `hybrid`, or `keyword` in a collection without a model. */
  mode?: Mode;
  /** Only documents that pass are ranked, so a selective filter still fills the page. */
  filter?: Filter;
  /** Fields whose values to count among the matches. */
  facets?: string[];
  /** How many of each facet's commonest values to return. Default: 100. */
  facetLimit?: number;
  /** Let the last word match any word that starts with it, for search-as-you-type. Default: false. */
  prefix?: boolean;
  /** Require "quoted phrases" to occur in each hit. Turn it off for queries that are prose. Default: true. */
  phrases?: boolean;
  /** Match words that the collection does not know to near words that it does. Default: true. */
  typos?: boolean;
  /** Turn the entities that the collection's `ner` head finds in the query into filters. */
  entities?: EntityMapping;
  /** Score the best hits again with a cross-encoder, which is slower and often better. Default: false. */
  rerank?: boolean | RerankOptions;
  /** Score every vector, and neither load nor walk the graph. That is quicker for a process's only search. Default: false. */
  exact?: boolean;
  /** Give each hit a `snippet`. Default: false. */
  snippets?: boolean;
  /** Give each hit an `explanation`, and the result the query's `words`. Default: false. */
  explain?: boolean;
}

export interface Hit<Document = Record<string, unknown>> {
  id: string;
  /** Higher is better. Scores compare only within one query. */
  score: number;
  document: Document;
  snippet?: Snippet;
  explanation?: Explanation;
}

export interface SearchResult<Document = Record<string, unknown>> {
  hits: Hit<Document>[];
  facets?: Record<string, FacetCount[]>;
  words?: QueryWord[];
  /** The query with its typos mended, which is what the hits are for. */
  correction?: string;
  /** The entities that narrowed the search, each with its filter. */
  entities?: (Entity & { filter: Filter })[];
}

/** How many hits a search re-ranks by default. */
const RERANKED = 30;

export const searchOptions = z.strictObject({
  k: z.int().nonnegative().default(10),
  offset: z.int().nonnegative().default(0),
  mode: z.enum(MODES).optional(),
  filter: z.unknown().optional(),
  facets: z.array(z.string()).optional(),
  facetLimit: z.int().positive().default(100),
  prefix: z.boolean().default(false),
  phrases: z.boolean().default(true),
  typos: z.boolean().default(true),
  entities: z
    .record(
      z.string(),
      z.union(
        [z.string(), z.custom<EntityMapping[string]>((rule) => typeof rule === 'function')],
        'expected a field or a function',
      ),
    )
    .optional(),
  rerank: z.preprocess(
    (value) => (value === true ? {} : value === false ? undefined : value),
    rerankOptions(RERANKED).optional(),
  ),
  exact: z.boolean().default(false),
  snippets: z.boolean().default(false),
  explain: z.boolean().default(false),
});

export type SearchRequest = z.output<typeof searchOptions>;

/** `schema` is for a call that takes other options than `search` does. */
export function parseSearchOptions<Request extends { offset: number; k: number } = SearchRequest>(
  call: string,
  options: object,
  schema: z.ZodObject = searchOptions,
): Request {
  const request = parseOptions(call, schema, options) as Request;
  if (request.offset + request.k > LIMITS.results)
    throw exceeded(call, 'offset + k', LIMITS.results, 'Narrow the search with a filter');
  return request;
}

/** Hits as a run holds them. */
export function scoresOf(hits: Hit<unknown>[]): Map<string, number> {
  return new Map(hits.map(({ id, score }) => [id, score]));
}
