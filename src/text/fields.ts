import type { Occurrence } from './words.js';

/** The paper's fields. They are always fields 0 to 3, and the others follow in the order that an index stores. */
export const PAPER_FIELDS = ['title', 'anchor', 'url', 'clicks'];
export const [TITLE, , , CLICKS] = PAPER_FIELDS.keys();

/** The fields that hold a document's id, unless the user names another. */
export const DEFAULT_IDS = ['id', '_id'];

/** Whether a lower-case field name says that its values name a product or a record. */
export function isIdentifierField(name: string): boolean {
  return /(^|[\W_])(sku|isbn|ean|upc|gtin|mpn|asin|barcode|identifier)(\d*|s)$/.test(name);
}

/** What parts the items of a list in a field's text. */
export const ITEM_SEPARATOR = '\n\n';

/** One searched field of a document. */
export interface FieldText {
  field: number;
  text: string;
  tokens: Occurrence[];
}

/** A URL as the words in it: no scheme, "www" or page extension, and split at punctuation and changes of case. */
export function urlWords(url: string): string {
  return url
    .replace(/^\s*([a-z][a-z0-9+.-]{0,20}:\/\/)?(www\d?\.)?/i, '')
    .replace(/\.(s?html?|php|aspx?|jsp|md)(?=$|[?#])/i, '')
    .replace(/(%[0-9a-f]{2}){1,1000}/gi, (escaped) => Buffer.from(escaped.replaceAll('%', ''), 'hex').toString())
    .replace(/(?<=\p{Ll})(?=\p{Lu}\p{Ll})|[^\p{L}\p{N}\p{M}]+/gu, ' ')
    .trim();
}
