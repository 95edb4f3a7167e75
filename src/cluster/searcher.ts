import { crc32 } from 'node:zlib';
import { z } from 'zod';
import { BisonError, exceeded } from '../../index/errors.js';
import { leavesOf, noSuchField, notOnScale, parseFilter } from '../../index/filters/filter.js';
import { idf } from '../../index/postings/bm25.js';
import { queryVector } from '../collection/passages.js';
import { identifierKey } from '../collection/schema.js';
import { snippetFor } from '../collection/snippet.js';
import type { Towers } from '../collection/towers.js';
import { LIMITS } from '../limits.js';
import { checkQuery } from '../options.js';
import { CLUSTER_MODES, DEPTH, type Ranked, rank } from '../search/fusion.js';
import { isShortNumber, namedAmong, withNamedFirst } from '../search/identifiers.js';
import { type Hit, type SearchOptions, type SearchRequest, searchOptions } from '../search/options.js';
import { countedWords, parseQuery, type Query } from '../search/query.js';
import type { Found } from '../search/rerank.js';
import type { Statistics } from '../text/weights.js';
import { analyzerFor } from '../text/words.js';
import { ClusterBackend, withIds } from './backend.js';
import { facetsOf } from './facets.js';
import { fieldName, keyOf, pathOf, recordId } from './fields.js';
import { anyOf, type Dsl, dslOf } from './filter.js';
import type { RemoteIndex } from './remote.js';
import { phraseDsl, typosIn, wordsDsl } from './words.js';

export type ClusterMode = (typeof CLUSTER_MODES)[number];

export interface ClusterSearchOptions extends Omit<SearchOptions, 'mode' | 'entities' | 'explain' | 'exact'> {
  /** `rescore` is keyword search whose head the server scores again by the vectors. Default: `hybrid`. */
  mode?: ClusterMode;
}

export const clusterSearchOptions = searchOptions
  .omit({ entities: true, explain: true, exact: true })
  .extend({ mode: z.enum(CLUSTER_MODES).optional() });

export type ClusterRequest = Omit<SearchRequest, 'mode'> & { mode?: ClusterMode };

/** The most hits that a cluster gives for one request. */
const MOST_RESULTS = 10_000;

/** An index as it stands, with what is needed here to write to it and search it. */
export interface Attached {
  remote: RemoteIndex;
  /** If it has vectors. */
  statistics?: Statistics;
  /** Whether the server is older than version 3. */
  legacy: boolean;
}

/** One request against one index of a cluster. */
export class ClusterSearcher {
  private readonly remote: RemoteIndex;
  private readonly mode: ClusterMode;

  constructor(
    private readonly attached: Attached,
    private readonly towers: Towers,
    private readonly request: ClusterRequest,
  ) {
    this.remote = attached.remote;
    const { dimension, name } = this.remote.layout;
    this.mode = request.mode ?? (dimension > 0 ? 'hybrid' : 'keyword');
    if (dimension === 0 && this.mode !== 'keyword')
      throw new BisonError('BAD_OPTION', `${name}: it has no model, so no ${this.mode} search. Use keyword mode.`);
    if (request.offset + request.k > MOST_RESULTS)
      throw exceeded('search', 'offset + k', MOST_RESULTS, 'Narrow the search with a filter');
  }

  async search(text: string): Promise<Found> {
    const { remote, mode, request } = this;
    const { offset, k, facets } = request;
    const query = parseQuery(checkQuery('search', text), analyzerFor(remote.layout.settings.language), request);
    const filter = [...this.eligible(), ...query.phrases.map((phrase) => phraseDsl(text, phrase))];
    for (const path of facets ?? []) this.checkKnown('facets', path.toLowerCase());
    if (text.trim() === '') return nothingFound(request);

    const [named, typos, vector] = await Promise.all([
      this.named(query, filter),
      request.typos && mode !== 'semantic' ? typosIn(query, remote, this.attached.statistics) : [],
      mode === 'keyword' ? undefined : this.vectorOf(query),
    ]);
    const words = wordsDsl(query, named === undefined ? typos : [], this.idf, this.attached.legacy);
    const backend = new ClusterBackend(remote, {
      words,
      filter,
      keywordCeiling: countedWords(query).reduce((sum, { word }) => sum + this.idf(word.term), 0),
      withVectors: mode === 'rescore' ? request.snippets : mode !== 'keyword',
      preference: String(crc32(text)),
    });
    const count = facets ? Math.max(offset + k, DEPTH) : offset + k;
    const ranked = await (mode === 'rescore'
      ? backend.rescoredTop(vector as Float32Array, count)
      : rank(backend, mode, vector, count, remote.layout.settings.learned?.fusion));
    const found = withNamedFirst(ranked, named, count);

    const top = withIds(found.slice(0, DEPTH).map(({ doc }) => doc));
    const matches = { bool: { filter: [...filter, mode === 'semantic' ? top : anyOf([top, words])] } };
    const [hits, counts] = await Promise.all([
      this.hits(found.slice(offset, offset + k), filter),
      facets && facetsOf(remote, matches, facets, request.facetLimit),
    ]);
    for (const hit of request.snippets ? hits : [])
      hit.snippet = await this.snippet(hit, query, vector && backend.bestPassage(hit.id, vector));
    return { hits, ...(counts && { facets: counts }), named: named !== undefined };
  }

  /** From the snapshot, where a rough figure will do. */
  private readonly idf = (term: string) => {
    const { statistics } = this.attached;
    return statistics ? idf(statistics.documentFrequency(term), statistics.documents) : 1;
  };

  private eligible(): Dsl[] {
    if (this.request.filter === undefined) return [];
    const condition = parseFilter(this.request.filter);
    for (const leaf of leavesOf(condition)) {
      this.checkKnown('filter', leaf.path);
      if (leaf.kind === 'range' && !this.remote.fields.has(fieldName(leaf.scale, leaf.path))) throw notOnScale(leaf);
    }
    return [dslOf(condition)];
  }

  private checkKnown(option: string, path: string): void {
    const { fields } = this.remote;
    if (!fields.has(fieldName('value', path)))
      throw noSuchField(
        option,
        path,
        [...fields].flatMap((name) => pathOf('value', name) ?? []),
      );
  }

  private async vectorOf(query: Query): Promise<Float32Array> {
    const tower = await this.towers.forQueries(this.remote.layout.settings);
    return queryVector(tower, query, this.attached.statistics as Statistics);
  }

  /** The one eligible document that a query names. */
  private async named(query: Query, filter: Dsl[]): Promise<string | undefined> {
    const { remote } = this;
    const text = query.text.trim();
    if (text.length > LIMITS.idLength) return undefined;
    const holders = [{ term: { identifiers: keyOf(identifierKey(text)) } }, ...filter];
    // With the exact id first, two more are enough to tell whether the others are several.
    const exactFirst = { bool: { filter: holders, should: { ids: { values: [recordId(text)] } } } };
    const docs = (await remote.search({ query: exactFirst, size: 3 })).hits.hits.map(({ fields }) => fields.id[0]);
    const ordinary =
      docs.includes(text) &&
      isShortNumber(text) &&
      !remote.layout.settings.id &&
      (await remote.count({ term: { words: text } })) > 0;
    return namedAmong(docs, text, ordinary);
  }

  /** A document that has been deleted in the last moment, or changed so that it fails the filter, is left out. */
  private async hits(ranked: Ranked<string>[], filter: Dsl[]): Promise<Hit[]> {
    if (ranked.length === 0) return [];
    const query = { bool: { filter: [withIds(ranked.map(({ doc }) => doc)), ...filter] } };
    const { hits } = await this.remote.search({
      query,
      size: ranked.length,
      stored_fields: undefined,
      _source: ['document'],
    });
    const documents = new Map(hits.hits.map(({ fields, _source }) => [fields.id[0], _source.document]));
    return ranked.flatMap(({ doc: id, score }) => {
      const document = documents.get(id);
      return document ? [{ id, score, document }] : [];
    });
  }

  private async snippet({ document }: Hit, query: Query, passage: number | undefined) {
    const clauses = countedWords(query).map((token) => ({
      word: token.word,
      weight: this.idf(token.word.term),
      prefix: token === query.unfinished,
    }));
    return snippetFor(document, this.remote.layout.settings, clauses, passage, this.towers);
  }
}

export function nothingFound({ facets }: Pick<SearchRequest, 'facets'>): Found {
  return { hits: [], ...(facets && { facets: Object.fromEntries(facets.map((path) => [path, []])) }) };
}
