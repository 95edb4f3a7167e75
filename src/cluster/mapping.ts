import { K1 } from '../../index/postings/bm25.js';
import type { Language } from '../text/languages.js';
import type { Layout } from './layout.js';
import { FREQUENCY_SCALE } from './records.js';

/** Lucene's name for a language's Snowball stemmer, if it has one. */
export function snowballFor(language: Language): string | undefined {
  return ['none', 'czech', 'slovene'].includes(language) ? undefined : language[0].toUpperCase() + language.slice(1);
}

const KINDS = {
  text: { type: 'text', analyzer: 'prose' },
  value: { type: 'keyword' },
  number: { type: 'double' },
  date: { type: 'date' },
};

interface Extras {
  meta: object;
  vector: object;
  index?: object;
  analysis?: object;
  properties?: object;
}

/** What OpenSearch and Elasticsearch have in common. Only the id, the document and its stamp can be read back. */
function definition(layout: Layout, { meta, vector, index, analysis, properties }: Extras) {
  const language = snowballFor(layout.settings.language);
  const prose = { tokenizer: 'standard', filter: ['lowercase', 'asciifolding', ...(language ? ['stems'] : [])] };
  return {
    settings: {
      index: { 'mapping.total_fields.limit': 10_000, 'mapping.nested_objects.limit': 100_000, ...index },
      analysis: { filter: language && { stems: { type: 'snowball', language } }, analyzer: { prose, ...analysis } },
    },
    mappings: {
      _meta: meta,
      _source: { includes: ['id', 'document', 'hash', 'exported'] },
      dynamic_templates: Object.entries(KINDS).map(([kind, mapping]) => ({ [kind]: { match: `${kind}_*`, mapping } })),
      properties: {
        id: { type: 'keyword' },
        document: { type: 'object', enabled: false },
        typed: { type: 'keyword', doc_values: false },
        learned: KINDS.text,
        ...(layout.dimension > 0 && { passages: { type: 'nested', properties: { vector } } }),
        ...properties,
      },
    },
  };
}

/** The default engine needs native libraries that not every build has, and without them it kills the node. */
const knnVector = (dimension: number, type: 'byte' | 'float') => ({
  type: 'knn_vector',
  dimension,
  data_type: type,
  method: { name: 'hnsw', engine: 'lucene', space_type: 'cosinesimil' },
});

/** An index that `ClusterCollection` can search and write to. */
export function fullDefinition(layout: Layout, sharding: object) {
  return definition(layout, {
    meta: { bison: layout },
    vector: knnVector(layout.dimension, 'byte'),
    index: {
      ...sharding,
      knn: true,
      max_terms_count: 100_000,
      similarity: { bm25f: { type: 'BM25', k1: K1 * FREQUENCY_SCALE, b: 0 } },
    },
    analysis: { counted: { tokenizer: 'keyword', filter: ['delimited_term_freq'] } },
    properties: {
      hash: { type: 'keyword', index: false, doc_values: false },
      exported: { type: 'keyword' },
      identifiers: { type: 'keyword', doc_values: false },
      terms: { type: 'text', analyzer: 'counted', index_options: 'freqs', norms: false, similarity: 'bm25f' },
      words: { type: 'keyword', doc_values: false },
      packed: { type: 'binary', doc_values: true },
    },
  });
}

/** An index for the engine's own queries. Its vectors are floats, so that a query's vector serves as `Encoder` gives it. */
export function portableDefinition(engine: 'opensearch' | 'elasticsearch', layout: Layout) {
  const { dimension, fingerprint } = layout;
  return definition(layout, {
    meta: { fingerprint },
    ...(engine === 'opensearch'
      ? { vector: knnVector(dimension, 'float'), index: { knn: true } }
      : { vector: { type: 'dense_vector', dims: dimension, similarity: 'cosine' } }),
  });
}
