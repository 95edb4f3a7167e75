import { Schema } from '../src/collection/schema.js';
import { DEFAULT_SETTINGS } from '../src/collection/settings.js';
import { readDocuments } from '../src/index.js';

/** Each document with all its searched text in one field, for systems that know no fields. */
export async function* pooledDocuments(corpus: string): AsyncGenerator<{ id: string; text: string }> {
  const schema = new Schema(DEFAULT_SETTINGS);
  for await (const document of readDocuments(corpus)) {
    yield { id: String(schema.id(document)?.value), text: [...schema.texts(document).values()].join(' ') };
  }
}

export async function take<T>(items: AsyncIterable<T>, limit: number): Promise<T[]> {
  const taken: T[] = [];
  for await (const item of items) if (taken.push(item) >= limit) break;
  return taken;
}
