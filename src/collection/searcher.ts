import { numberOf, storedById, storedByNumber } from '../../index/documents.js';
import { BisonError, noSuchDocument } from '../../index/errors.js';
import { parseFilter } from '../../index/filters/filter.js';
import type { KeywordIndex } from '../../index/postings/keyword-index.js';
import { narrow, type Scope, scopeOf } from '../../index/ranking.js';
import { combine } from '../../index/vectors/arithmetic.js';
import type { IndexView } from '../../index/view.js';
import { LIMITS } from '../limits.js';
import { checkQuery } from '../options.js';
import type { Tower } from '../runtime/tower.js';
import { embeddedBackend } from '../search/embedded.js';
import { explainHit, explainQuery } from '../search/explain.js';
import { DEPTH, type Mode, type Ranked, rank } from '../search/fusion.js';
import { isShortNumber, namedAmong, withNamedFirst } from '../search/identifiers.js';
import type { Hit, SearchRequest, SearchResult } from '../search/options.js';
import { parseQuery, type Query, type WordClause, wordClauses } from '../search/query.js';
import type { Found } from '../search/rerank.js';
import { documentWeights, queryWeights, type Statistics } from '../text/weights.js';
import type { Occurrence } from '../text/words.js';
import { analyzerFor } from '../text/words.js';
import { narrowByEntities } from './entities.js';
import { queryVector } from './passages.js';
import { type Document, identifierKey, Schema } from './schema.js';
import { fieldWeights, type Settings } from './settings.js';
import { snippetFor } from './snippet.js';
import { statisticsOf } from './statistics.js';
import type { Towers } from './towers.js';
import { mendIn } from './vocabulary.js';

/** How many of a document's weightiest words stand for it in `similar`. */
const SIMILAR_WORDS = 12;

/** A view's snapshot never changes, so each word's frequency in it is read once. */
const snapshots = new WeakMap<IndexView<Settings>, Statistics>();

/** What to look for, on each leg, and among which documents. */
interface Target {
  query: Query;
  clauses: WordClause[];
  vector?: Float32Array;
  scope: Scope;
  /** The document that the query names. */
  named?: number;
  entities?: SearchResult['entities'];
}

/** A query's vector that was made before its search's turn came. It holds while the view and the tower are the same. */
export interface Ahead {
  view: IndexView<Settings>;
  tower: Tower;
  vector: Float32Array;
}

/** One request against one commit. */
export class Searcher {
  private readonly settings: Settings;
  private readonly keyword: KeywordIndex;
  /** Without learned clicks, for whatever is shown and not only ranked by. */
  private readonly ownWords: KeywordIndex;
  private readonly mode: Mode;

  constructor(
    private readonly view: IndexView<Settings>,
    private readonly towers: Towers,
    private readonly request: SearchRequest,
    private readonly ahead?: Ahead,
  ) {
    this.settings = view.manifest.settings;
    const [weights, clicks] = [fieldWeights(this.settings), this.settings.learned?.clicks];
    this.ownWords = view.keywordIndex(weights);
    this.keyword = clicks ? view.keywordIndex(weights, clicks) : this.ownWords;
    this.mode = request.mode ?? (this.settings.model === 'none' ? 'keyword' : 'hybrid');
    if (this.settings.model === 'none' && this.mode !== 'keyword') {
      throw new BisonError(
        'BAD_OPTION',
        `${view.store.folder}: it has no model, so no ${this.mode} search. Use keyword mode, or add one with "bison-search refresh --model".`,
      );
    }
  }

  async search(text: string): Promise<Found> {
    const target = await this.targetOf(this.parse(text));
    const { query, entities } = target;
    const result = {
      ...(await this.present(target)),
      ...(query.mended && { correction: query.mended.text }),
      ...(entities && { entities }),
      named: target.named !== undefined,
    };
    if (!this.request.explain) return result;
    return {
      ...result,
      words: explainQuery(query, queryWeights(query.tokens, this.statistics()), this.ownWords.documentFrequency),
    };
  }

  /** Starts a worker on the query's vector. If that fails, the search itself makes it, or reports why it cannot. */
  async encodeAhead(text: string): Promise<{ ahead?: Promise<Ahead | undefined> }> {
    const { view } = this;
    if (this.mode === 'keyword' || view.live.size === 0) return {};
    const tower = await this.towers.forQueries(this.settings);
    const encoding = queryVector(tower, this.parse(text), this.statistics(), tower.encodeAside);
    return { ahead: encoding.then((vector) => ({ view, tower, vector })).catch(() => undefined) };
  }

  /** The ids and scores alone, as a run needs them. */
  async scores(text: string): Promise<Map<string, number>> {
    const { offset, k } = this.request;
    const found = await this.find(await this.targetOf(this.parse(text)), offset + k);
    return new Map(found.slice(offset).map(({ doc, score }) => [this.view.idOf(doc), score]));
  }

  /** The cosine of each of these documents' best stored passage. One that has just been deleted has the least. */
  async cosines(text: string, hits: Hit[]): Promise<number[]> {
    const { view } = this;
    const vector = await this.vectorOf(this.parse(text));
    return hits.map(({ id }) => {
      const doc = numberOf(view.store, id);
      return doc === undefined ? -1 : view.vectorTable().score(vector, doc);
    });
  }

  async similar(id: string): Promise<SearchResult> {
    const { view } = this;
    const row = storedById(view.store, id);
    if (!row) throw noSuchDocument(view.store.folder, id);
    const fields = new Schema(this.settings).analyze(JSON.parse(row.body));
    const words = new Map(fields.flatMap(({ tokens }) => tokens.map((token) => [token.word.term, token])));
    const tokens: Occurrence[] = [];
    for (const [term] of [...documentWeights(fields, this.statistics())].sort(([, a], [, b]) => b - a)) {
      // A word that no other document has cannot find one.
      if (this.ownWords.documentFrequency(term) > 1 && tokens.push(words.get(term) as Occurrence) === SIMILAR_WORDS)
        break;
    }
    const table = this.mode === 'keyword' ? undefined : view.vectorTable();
    const query = { text: '', tokens, phrases: [] };
    return this.present({
      query,
      clauses: wordClauses(query, this.keyword),
      vector: table && combine(table.labelsOf(row.key).map((label) => table.vector(label))),
      scope: scopeOf((await this.eligible()).mask.with(row.key, 0)),
    });
  }

  private parse(text: string): Query {
    return parseQuery(checkQuery('search', text), analyzerFor(this.settings.language), this.request);
  }

  /** The snapshot that the vectors were made against, or the live statistics if there are no vectors. */
  private statistics(): Statistics {
    const { encoding } = this.settings;
    if (encoding) return snapshots.getOrInsertComputed(this.view, () => statisticsOf(encoding, this.view.store));
    const { fields, documentFrequency } = this.ownWords;
    return { documents: this.view.live.size, fields, documentFrequency };
  }

  private async eligible(): Promise<Scope> {
    const { view, request } = this;
    return request.filter === undefined ? view.live : view.columns.filter(parseFilter(request.filter), view.live);
  }

  private async targetOf(typed: Query): Promise<Target> {
    let scope = await this.eligible();
    for (const phrase of typed.phrases) scope = narrow(scope, this.keyword.phrase(phrase));
    if (typed.text.trim() === '' || scope.size === 0) return { query: typed, clauses: [], scope };

    const named = this.named(typed, scope);
    // The tower reads the query as it was typed, since a word that the collection lacks may be one that it knows.
    const query =
      named === undefined && this.request.typos && this.mode !== 'semantic'
        ? await mendIn(this.view, this.towers, typed, scope)
        : typed;
    const { entities } = this.request;
    const narrowed =
      entities &&
      named === undefined &&
      (await narrowByEntities(this.view, this.towers, scope, query.mended?.text ?? query.text, entities));
    const target = { query, clauses: wordClauses(query, this.keyword), scope, named, ...narrowed };
    if (this.mode === 'keyword') return target;
    // In a new process, the graph loads on another thread while the tower does on this one.
    const graph = this.request.exact || this.view.vectorIndex();
    const vector = this.vectorOf(query);
    // Neither may outlast this search's turn, though the other fails.
    await Promise.allSettled([graph, vector]);
    return { ...target, vector: await vector };
  }

  private async vectorOf(query: Query): Promise<Float32Array> {
    const { ahead, view } = this;
    const tower = await this.towers.forQueries(this.settings);
    return ahead?.view === view && ahead.tower === tower ? ahead.vector : queryVector(tower, query, this.statistics());
  }

  /** The one eligible document that a query names. */
  private named(query: Query, scope: Scope): number | undefined {
    const text = query.text.trim();
    if (text.length > LIMITS.idLength) return undefined;
    const docs = this.view.named(identifierKey(text), scope);
    const exact = docs.length > 0 ? numberOf(this.view.store, text) : undefined;
    const ordinary =
      isShortNumber(text) && this.ownWords.documentFrequency(query.tokens[0].word.term) > 0 && !this.settings.id;
    return namedAmong(docs, exact, ordinary);
  }

  private async find({ clauses, vector, scope, named }: Target, count: number): Promise<Ranked<number>[]> {
    if (count === 0 || scope.size === 0) return [];
    const backend = embeddedBackend(this.view, clauses, scope, this.request.exact);
    const ranked = await rank(backend, this.mode, vector, count, this.settings.learned?.fusion);
    return withNamedFirst(ranked, named, count);
  }

  private async present(target: Target): Promise<SearchResult> {
    const { view } = this;
    const { offset, k, facets, facetLimit } = this.request;
    const found = await this.find(target, facets ? Math.max(offset + k, DEPTH) : offset + k);
    const hits: Hit[] = [];
    for (const ranked of found.slice(offset, offset + k)) hits.push(await this.hit(ranked, target));
    if (!facets) return { hits };

    const byWords = this.mode === 'semantic' ? [] : target.clauses.map(({ impacts }) => impacts.docs);
    const matches = narrow(
      target.scope,
      found.slice(0, DEPTH).map(({ doc }) => doc),
      ...byWords,
    );
    return { hits, facets: await view.columns.facets(facets, matches, view.live, facetLimit) };
  }

  private async hit(found: Ranked<number>, target: Target): Promise<Hit> {
    const { id, body } = storedByNumber(this.view.store, found.doc);
    const hit: Hit = { id, score: found.score, document: JSON.parse(body) };
    if (this.request.snippets) hit.snippet = await this.snippet(found.doc, hit.document, target);
    if (this.request.explain) {
      hit.explanation = explainHit(found, wordClauses(target.query, this.ownWords), this.ownWords !== this.keyword);
    }
    return hit;
  }

  private async snippet(doc: number, document: Document, { clauses, vector }: Target) {
    const best = vector && this.view.vectorTable().bestPassage(vector, doc);
    return snippetFor(
      document,
      this.settings,
      clauses,
      best,
      this.towers,
      this.request.explain ? this.statistics() : undefined,
    );
  }
}
