import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { writeFolder } from '../../index/files.js';
import type { AnalyzedEntry } from '../collection/entries.js';
import { fieldWeights } from '../collection/settings.js';
import { counting, type TaskOptions } from '../task.js';
import { bulkLines, inBatches } from './bulk.js';
import { fieldName } from './fields.js';
import { portableDefinition } from './mapping.js';
import type { ExportResult } from './publish.js';
import { recordOf } from './records.js';
import { rescoreBy } from './rescoring.js';
import { SOLR_CONFIG, solrDocument, solrQuery, solrSchema } from './solr.js';
import type { Source } from './source.js';

export const ENGINES = ['opensearch', 'elasticsearch', 'solr'] as const;
export type Engine = (typeof ENGINES)[number];

/** Characters in a file of data. Each is one request, well within every engine's limit. */
const FILE_SIZE = 10_000_000;

const json = (value: unknown) => `${JSON.stringify(value, undefined, 2)}\n`;

/** The engine's own text fields, with their weights. */
function searchedFields({ schema: { settings }, view }: Source): string[] {
  const weights = fieldWeights(settings);
  const own = settings.searched.flatMap((name, field) =>
    view.manifest.lengths[field]?.documents && weights[field] > 0
      ? [`${fieldName('text', name)}^${weights[field]}`]
      : [],
  );
  return settings.learned?.clicks ? [...own, `learned^${settings.learned.clicks}`] : own;
}

/** A search template, whose parameters are the query's text and its vector. */
function templateOf(engine: 'opensearch' | 'elasticsearch', fields: string[], text: string, vector?: number[]) {
  const search = {
    _source: ['id', 'document'],
    query: { multi_match: { query: '{{text}}', type: 'most_fields', fields } },
    rescore: vector && rescoreBy('VECTOR', engine),
  };
  return {
    source: JSON.stringify(search).replace('"VECTOR"', '{{#toJson}}vector{{/toJson}}'),
    params: { text, vector },
  };
}

/** What an engine is given: its schema and query by file name, and how a document and a file of them are written. */
function formFor(engine: Engine, source: Source, example: AnalyzedEntry | undefined) {
  const { layout, schema, clicksOf } = source;
  const plain = (entry: AnalyzedEntry) => recordOf(entry, schema, layout, clicksOf(entry.id));
  // The query runs as it stands, for the first document's own words and vector.
  const query = [
    searchedFields(source),
    example?.fields[0].text.slice(0, 100) ?? '',
    example && plain(example).passages?.[0]?.vector,
  ] as const;
  if (engine === 'solr') {
    return {
      files: {
        'conf/schema.xml': solrSchema(layout),
        'conf/solrconfig.xml': SOLR_CONFIG,
        'query.json': json(solrQuery(...query)),
      },
      extension: 'json',
      lines: (entry: AnalyzedEntry) => JSON.stringify(solrDocument(plain(entry))),
      join: (documents: string[]) => `[\n${documents.join(',\n')}\n]\n`,
    };
  }

  return {
    files: { 'index.json': json(portableDefinition(engine, layout)), 'query.json': json(templateOf(engine, ...query)) },
    extension: 'ndjson',
    lines: (entry: AnalyzedEntry) => bulkLines({ id: entry.id, record: plain(entry) }),
    join: (documents: string[]) => documents.join(''),
  };
}

/** Writes a schema, the documents and a re-ranking query into a new folder. */
export function writeFiles(engine: Engine, source: Source, out: string, task: TaskOptions): Promise<ExportResult> {
  return writeFolder(out, async (folder) => {
    // An attempt that was cut short may have left more files of data than this one will write.
    await rm(join(folder, 'data'), { recursive: true, force: true });
    const write = async (name: string, content: string) => {
      await mkdir(dirname(join(folder, name)), { recursive: true });
      await writeFile(join(folder, name), content);
    };
    let example: AnalyzedEntry | undefined;
    for await (example of source.entries(source.rows())) if (example.fields.length > 0) break;
    const form = formFor(engine, source, example?.fields.length ? example : undefined);
    for (const [name, content] of Object.entries(form.files)) await write(name, content);

    const { documents } = source.view.manifest;
    const onDone = counting('exporting', documents, task);
    let files = 0;
    for await (const batch of inBatches(source.entries(source.rows(), task.signal), form.lines, FILE_SIZE)) {
      await write(
        `data/${String(++files).padStart(6, '0')}.${form.extension}`,
        form.join(batch.map(({ lines }) => lines)),
      );
      onDone(batch.length);
    }
    return { to: out, sent: documents, unchanged: 0, removed: 0 };
  });
}
