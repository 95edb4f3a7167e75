import type { Layout } from './layout.js';
import { snowballFor } from './mapping.js';
import type { ClusterRecord } from './records.js';
import { SHARPNESS, WINDOW } from './rescoring.js';

/** Nothing of the user's is in it but a language's name and a number, so there is nothing to escape. */
export function solrSchema({ settings, dimension, fingerprint }: Layout): string {
  const language = snowballFor(settings.language);
  const hidden = 'stored="false" useDocValuesAsStored="false" multiValued="true"';
  return `<?xml version="1.0" encoding="UTF-8"?>
<schema name="bison-${fingerprint ?? 'keyword'}" version="1.7">
  <uniqueKey>id</uniqueKey>
  <field name="id" type="string" required="true"/>
  <field name="_version_" type="long" indexed="false" stored="false"/>
  <field name="_root_" type="string" stored="false" docValues="false"/>
  <field name="passage" type="boolean" stored="false" useDocValuesAsStored="false"/>
  <field name="document" type="string" indexed="false" docValues="false"/>
  <field name="learned" type="prose" ${hidden}/>
  <field name="vector" type="vector" stored="false"/>
  <dynamicField name="text_*" type="prose" ${hidden}/>
  <dynamicField name="value_*" type="string" ${hidden}/>
  <dynamicField name="number_*" type="double" ${hidden}/>
  <dynamicField name="date_*" type="date" ${hidden}/>
  <fieldType name="string" class="solr.StrField"/>
  <fieldType name="boolean" class="solr.BoolField"/>
  <fieldType name="long" class="solr.LongPointField"/>
  <fieldType name="double" class="solr.DoublePointField"/>
  <fieldType name="date" class="solr.DatePointField"/>
  <fieldType name="vector" class="solr.DenseVectorField" vectorDimension="${dimension || 1}" similarityFunction="cosine"/>
  <fieldType name="prose" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="asciiFolding"/>${language ? `\n      <filter name="snowballPorter" language="${language}"/>` : ''}
    </analyzer>
  </fieldType>
</schema>
`;
}

export const SOLR_CONFIG = `<?xml version="1.0" encoding="UTF-8"?>
<config>
  <luceneMatchVersion>9.12</luceneMatchVersion>
  <schemaFactory class="ClassicIndexSchemaFactory"/>
  <updateHandler class="solr.DirectUpdateHandler2">
    <updateLog/>
    <autoCommit>
      <maxTime>15000</maxTime>
      <openSearcher>false</openSearcher>
    </autoCommit>
  </updateHandler>
  <requestHandler name="/select" class="solr.SearchHandler"/>
</config>
`;

/** Solr's vector fields hold one vector, so passages are child documents. A tab keeps their ids apart from any real one. */
export function solrDocument({ id, document, passages = [], typed: _, ...fields }: ClusterRecord): object {
  const asDates = ([name, values]: [string, unknown]) => [
    name,
    name.startsWith('date_') ? (values as number[]).map((time) => new Date(time).toISOString()) : values,
  ];
  return {
    id,
    document: JSON.stringify(document),
    ...Object.fromEntries(Object.entries(fields).map(asDates)),
    _childDocuments_: passages.map(({ vector }, i) => ({ id: `${id}\t${i}`, passage: true, vector })),
  };
}

/** A request for the JSON API. Its `text` and `vector` are parameters, so what a user types is never parsed as syntax. */
export function solrQuery(fields: string[], text: string, vector?: number[]): object {
  const rescoring = vector && {
    vector: JSON.stringify(vector),
    rq: `{!rerank reRankQuery=$best reRankDocs=${WINDOW} reRankWeight=1 reRankOperator=multiply}`,
    best: '{!parent which="*:* -passage:true" score=max v=$passages}',
    passages: '{!bool filter=passage:true must=$factor}',
    // Solr's similarity is (1 + cosine) / 2.
    factor: `{!func}exp(product(${2 * SHARPNESS},vectorSimilarity(FLOAT32,COSINE,vector,$vector)))`,
  };
  return {
    query: '{!simple qf=$fields q.operators="" v=$text}',
    fields: 'id,score,document:[json]',
    limit: 10,
    params: { text, fields: fields.join(' '), ...rescoring },
  };
}
