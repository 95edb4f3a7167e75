import { hash } from 'node:crypto';
import { Document, type DocumentInterface } from '@langchain/core/documents';
import { BaseRetriever, type BaseRetrieverInput } from '@langchain/core/retrievers';
import { z } from 'zod';
import { BisonError, quote } from '../index/errors.js';
import { valuesAt } from '../index/paths.js';
import type { Hit, SearchOptions, SearchResult } from './index.js';
import { parseOptions } from './options.js';
import { ITEM_SEPARATOR } from './text/fields.js';

type Chosen = Pick<SearchOptions, 'k' | 'mode' | 'filter' | 'rerank' | 'typos' | 'phrases'>;

/** What is used of a `Collection` or a `ClusterCollection`, whatever the type of its documents. */
interface Searchable {
  search(query: string, options: Chosen): Promise<SearchResult<object>>;
  info(): Promise<{ fields: { name: string }[] }>;
  add(documents: never): Promise<unknown>;
}

export interface BisonRetrieverInput extends BaseRetrieverInput, Chosen {
  /** It stays yours to close. */
  collection: Searchable;
  /** The fields whose text makes a document's `pageContent`. Default: those that are searched. */
  contentFields?: string[];
}

const addition = z.strictObject({
  documents: z.array(z.looseObject({ pageContent: z.string() })),
  ids: z.array(z.string()).optional(),
});

/** The rest of a document is its metadata, among which are the entries of any field that is called that. */
function asDocument({ id, score, document }: Hit<object>, fields: string[]): Document {
  const texts = fields.flatMap((field) => valuesAt(document, field).join(', ') || []);
  const rest = Object.entries(document).flatMap(([name, value]) => {
    if (name === 'metadata' && value?.constructor === Object) return Object.entries(value);
    return fields.includes(name.toLowerCase()) ? [] : [[name, value]];
  });
  return new Document({
    id,
    pageContent: texts.join(ITEM_SEPARATOR),
    metadata: { score, ...Object.fromEntries(rest) },
  });
}

/** A collection as a LangChain.js retriever. */
export class BisonRetriever extends BaseRetriever {
  lc_namespace = ['bison-search', 'retrievers'];
  private readonly collection: Searchable;
  private readonly contentFields?: string[];
  private readonly options: Chosen;

  /** By default it gives 4 documents, and reads quotes as text, since its queries are usually prose. */
  constructor({ collection, contentFields, callbacks, tags, metadata, verbose, ...options }: BisonRetrieverInput) {
    super({ callbacks, tags, metadata, verbose });
    if (typeof collection?.info !== 'function')
      throw new BisonError(
        'BAD_OPTION',
        'BisonRetriever: collection must be an open one, from "await Collection.open(...)".',
      );
    this.collection = collection;
    this.contentFields = contentFields?.map((field) => field.toLowerCase());
    this.options = { k: 4, phrases: false, ...options };
  }

  static override lc_name(): string {
    return 'BisonRetriever';
  }

  override async _getRelevantDocuments(query: string): Promise<Document[]> {
    const { hits } = await this.collection.search(query, this.options);
    const fields = this.contentFields ?? (await this.collection.info()).fields.map(({ name }) => name);
    const documents = hits.map((hit) => asDocument(hit, fields));
    if (this.contentFields && documents.length > 0 && documents.every(({ pageContent }) => pageContent === ''))
      throw new BisonError(
        'BAD_OPTION',
        `contentFields: no hit has text in ${quote(fields.join())}. Check the spelling.`,
      );
    return documents;
  }

  /** Stores each as `{ id, text, metadata }`. One without an id is given its hash, so adding it again doubles nothing. */
  async addDocuments(documents: DocumentInterface[], options: { ids?: string[] } = {}): Promise<string[]> {
    const { ids } = parseOptions('addDocuments', addition, { documents, ...options });
    if (ids && ids.length !== documents.length)
      throw new BisonError(
        'BAD_OPTION',
        `addDocuments: there are ${ids.length} ids for ${documents.length} documents. Give one for each.`,
      );
    const stored = documents.map(({ id, pageContent: text, metadata }, i) => ({
      id: ids?.[i] ?? id ?? hash('sha256', JSON.stringify([text, metadata])).slice(0, 32),
      text,
      metadata,
    }));
    const distinct = new Map(stored.map((document) => [JSON.stringify(document), document]));
    await this.collection.add(distinct.values() as never);
    return stored.map(({ id }) => id);
  }
}
