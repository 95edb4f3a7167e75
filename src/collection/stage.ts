import { hashOf } from '../../index/documents.js';
import { BisonError, exceeded, quote, reason } from '../../index/errors.js';
import { overdue, pause } from '../../index/pace.js';
import { visitPaths } from '../../index/paths.js';
import type { Staging } from '../../index/staging.js';
import { DocumentSource, type OnBadRow, stopAtBadRow } from '../formats/source.js';
import { LIMITS } from '../limits.js';
import type { Document, Schema } from './schema.js';

/** The fields that an input turned out to have. */
export interface Survey {
  /** As the input spells them. */
  ids: Set<string>;
  searched: Set<string>;
  paths: Set<string>;
  /** Bad rows that were left out, by the reader or here. */
  skipped: number;
}

export type Id = string | number;

/** Documents to add. A collection that has not been given their type takes any objects, interfaces included. */
export type Input<D, T = Document extends D ? object : D> = Iterable<T> | AsyncIterable<T> | DocumentSource;

/** An id as it is stored, or undefined if the value cannot be one. */
export function asId(value: unknown): string | undefined {
  if (Number.isSafeInteger(value)) return String(value);
  // A lone surrogate would not come back from SQLite as it went in.
  return typeof value === 'string' && value.trim() !== '' && !/\p{Cs}/u.test(value) ? value : undefined;
}

export function checkedId(call: string, value: unknown): string {
  const id = asId(value);
  if (id === undefined)
    throw new BisonError('BAD_OPTION', `${call}: ${quote(value)} cannot be an id. Give text or a whole number.`);
  return id;
}

export function checkedIds(call: string, ids: Id | Iterable<Id>): string[] {
  const list = typeof ids === 'object' && ids !== null && Symbol.iterator in ids ? [...ids] : [ids];
  return list.map((id) => checkedId(call, id));
}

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

/** Reads and checks a whole input. */
export async function stage(
  documents: Iterable<unknown> | AsyncIterable<unknown>,
  schema: Schema,
  staging: Staging,
  {
    signal,
    onRead,
    onBadRow = stopAtBadRow,
  }: { signal?: AbortSignal; onRead(count: number): void; onBadRow?: OnBadRow },
): Promise<Survey> {
  if (
    typeof documents !== 'object' ||
    documents === null ||
    !(Symbol.iterator in documents || Symbol.asyncIterator in documents)
  ) {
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
      onRead(count);
      await pause(signal);
    }
  }
  survey.skipped += source?.skipped ?? 0;
  return survey;
}
