import { hash } from 'node:crypto';
import type { Leaf } from '../../index/paths.js';

/**
 * A path has a field for each way in which it is used, so two documents can never disagree about its type: its text as
 * it is searched, and its values as they are compared for equality and on each scale.
 */
export type Kind = 'text' | 'value' | 'number' | 'date';

/** A name that every engine takes, and that no other path has: `metadata.year` becomes `number_metadata__year`. */
export function fieldName(kind: Kind, path: string): string {
  const plain = path.replace(/[^a-z\d._]|(?<=[._])_|_(?=[._])/gu, (sign) => `U${sign.codePointAt(0)?.toString(16)}U`);
  return `${kind}_${plain.replaceAll('.', '__')}`;
}

const LONGEST_VALUE = 256;
const DIGEST = '\u0001';

/** A value as it is compared. A long one, such as a body, is stood for by its hash. */
export function keyOf(value: Leaf): string {
  const text = String(value);
  return text.length > LONGEST_VALUE || isDigest(text) ? DIGEST + hash('sha256', text, 'base64').slice(0, 22) : text;
}

export const isDigest = (key: string) => key.startsWith(DIGEST);

/** A cluster takes ids of at most 512 bytes. No id that is kept as it is can equal a hash, which is longer. */
export function recordId(id: string): string {
  return id.length < 128 ? id : hash('sha512', id);
}

/** The path that a field stands for, if it is of this kind. */
export function pathOf(kind: Kind, name: string): string | undefined {
  if (!name.startsWith(`${kind}_`)) return undefined;
  return name
    .slice(kind.length + 1)
    .replaceAll('__', '.')
    .replace(/U([\da-f]+)U/g, (_, code) => String.fromCodePoint(Number.parseInt(code, 16)));
}
