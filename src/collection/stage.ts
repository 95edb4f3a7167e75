import { hashOf } from '../../index/documents.js';
import { BisonError, exceeded, quote, reason } from '../../index/errors.js';
import { overdue, pause, unlessAborted } from '../../index/pace.js';
import { visitPaths } from '../../index/paths.js';
import type { Staging } from '../../index/staging.js';
import { DocumentSource, type OnBadRow, stopAtBadRow } from '../formats/source.js';
import { LIMITS } from '../limits.js';
import { iterable, type Many } from '../options.js';
import type { TaskOptions } from '../task.js';
import { asId } from './ids.js';
import { type Document, Schema } from './schema.js';
import type { Settings } from './settings.js';

/** The fields that an input turned out to have. */
export interface Survey {
  /** As the input spells them. */
  ids: Set<string>;
  searched: Set<string>;
  paths: Set<string>;
  /** Bad rows that were left out, by the reader or here. */
  skipped: number;
}

/** Documents to add. A collection that has not been given their type takes any objects, interfaces included. */
export type Input<D, T = Document extends D ? object : D> = Iterable<T> | AsyncIterable<T> | DocumentSource;

function serialize(input: unknown, place: string): string {
  const bad = (cause: string) =>
    new BisonError('BAD_DOCUMENT', `${place}: ${cause}. A document is a JSON object with an id.`);
  let body: string | undefined;
  try {
    body = JSON.stringify(input);
  } catch (error) {
    throw bad(`the document cannot be written as JSON (${reason(error)})`);
  }
  if (!body?.startsWith('{')) throw bad(`${quote(input)} is not an object`);
  if (body.length > LIMITS.documentSize) {
    throw exceeded(place, "the document's size in characters", LIMITS.documentSize, 'Split it into several');
  }
  return body;
}

function admit(input: unknown, place: string, schema: Schema, staging: Staging, survey: Survey): void {
  const body = serialize(input, place);
  // What is checked is what will be stored: dates as text, and nothing undefined.
  const document: Document = JSON.parse(body);

  const field = schema.id(document);
  if (!field) {
    const wanted = schema.settings.id === undefined ? '"id" or "_id"' : quote(schema.settings.id);
    const [wrapper] =
      Object.entries(document).find(([, value]) => Array.isArray(value) && schema.id(Object(value[0]))) ?? [];
    const remedy = wrapper
      ? `If the documents are the items of ${quote(wrapper)}, give that array alone`
      : 'Add one, or choose another with --id';
    const fields = Object.keys(document).slice(0, 8).map(quote).join(', ') || 'none';
    throw new BisonError(
      'BAD_DOCUMENT',
      `${place}: there is no ${wanted} field (the fields are ${fields}). ${remedy}.`,
    );
  }
  const id = asId(field.value);
  if (id === undefined && Number.isInteger(field.value)) {
    throw new BisonError(
      'BAD_DOCUMENT',
      `${place}: a number of 2^53 or more cannot be an id, since it loses digits. Put it in quotes.`,
    );
  }
  if (id === undefined) {
    throw new BisonError(
      'BAD_DOCUMENT',
      `${place}: ${quote(field.value)} cannot be an id. Use text that is not blank, or a whole number.`,
    );
  }
  if (id.length > LIMITS.idLength)
    throw exceeded(place, "the id's length", LIMITS.idLength, 'Choose another field with --id');

  const paths = new Set<string>();
  if (!visitPaths(document, (path) => paths.add(path), LIMITS.documentDepth))
    throw exceeded(place, "the document's nesting", LIMITS.documentDepth, 'Flatten it');
  if (paths.size > LIMITS.fieldsPerDocument) {
    throw exceeded(place, "the document's number of fields", LIMITS.fieldsPerDocument, 'Put repeated values in lists');
  }

  const searched = [...schema.texts(document).keys()];
  schema.register(searched, place);

  const first = staging.add({ id, body, hash: hashOf(body) }, place);
  if (first !== undefined) {
    throw new BisonError(
      'DUPLICATE_ID',
      `${place}: the id ${quote(id)} is also at ${first}. Ids must be unique; remove or rename one, or choose another field with --id.`,
    );
  }
  for (const name of searched) survey.searched.add(name);
  for (const path of paths) survey.paths.add(path);
  survey.ids.add(field.name);
}

type StageOptions = TaskOptions & { onBadRow?: OnBadRow };

/** Reads and checks a whole input. An abort ends the wait even for an input that has stalled. */
export function stage(
  documents: Many<unknown>,
  settings: Settings,
  staging: Staging,
  options: StageOptions,
): Promise<Survey> {
  return unlessAborted(readInto(staging, documents, new Schema(settings), options), options.signal);
}

async function readInto(
  staging: Staging,
  documents: Many<unknown>,
  schema: Schema,
  { signal, onProgress, onBadRow = stopAtBadRow }: StageOptions,
): Promise<Survey> {
  if (!iterable.safeParse(documents).success) {
    throw new BisonError(
      'BAD_DOCUMENT',
      `add: ${quote(documents)} is not a list of documents. Give an array or another iterable.`,
    );
  }
  const source = documents instanceof DocumentSource ? documents : undefined;
  const survey: Survey = { ids: new Set(), searched: new Set(), paths: new Set(), skipped: 0 };
  let count = 0;
  for await (const input of documents) {
    count++;
    try {
      admit(input, source?.place ?? `document ${count}`, schema, staging, survey);
    } catch (error) {
      if (!(error instanceof BisonError)) throw error;
      onBadRow(error);
      survey.skipped++;
    }
    if (overdue()) {
      onProgress?.({ stage: 'reading', done: count });
      await pause(signal);
    }
  }
  survey.skipped += source?.skipped ?? 0;
  return survey;
}
