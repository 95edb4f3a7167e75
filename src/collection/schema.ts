import { exceeded } from '../../index/errors.js';
import { fold } from '../../index/fold.js';
import { type Leaf, valuesAt, visitPaths } from '../../index/paths.js';
import { LIMITS } from '../limits.js';
import {
  DEFAULT_IDS,
  type FieldText,
  ITEM_SEPARATOR,
  isIdentifierField,
  PAPER_FIELDS,
  urlWords,
} from '../text/fields.js';
import { analyzerFor } from '../text/words.js';
import type { Settings } from './settings.js';

/** A document: an id, and any other JSON values. */
export type Document = Record<string, unknown>;

const DATE =
  /^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d\d?:\d\d[\d:.]*( ?[AP]M)?( ?(Z|UTC|[+-][\d:]+))?)?\s*$/i;
const IMAGE =
  /^(data:[\w.+-]+\/[\w.+-]+[;,]|(https?:\/\/|\.{0,2}\/)?[^\s?#]{1,2000}\.(jpe?g|png|gif|webp|avif|svg|ico|bmp|tiff?)([?#]\S*)?$)/i;
const IMAGE_FIELD = /image|img|photo|picture|thumb|poster|avatar|logo|icon/;
const LINK = /^https?:\/\/\S+$/i;
/** One word with a letter and a digit in it, such as AB-1234. */
const CODE = /^(?=.{4,40}$)(?=.*\d)(?=.*\p{L})[\p{L}\d][\p{L}\d._/-]*$/u;

function isProse(name: string, value: unknown): value is string {
  if (typeof value !== 'string' || DATE.test(value) || IMAGE.test(value)) return false;
  return !(LINK.test(value) && IMAGE_FIELD.test(name));
}

/** Says what in a document is its id, what is searched and what names it. Field names match in any case. */
export class Schema {
  private readonly numbers: Map<string, number>;
  private readonly idNames: string[];

  /** Fields that it meets for the first time are added to its copy of `settings.searched`. */
  constructor(readonly settings: Settings) {
    this.settings = { ...settings, searched: [...settings.searched] };
    this.numbers = new Map(settings.searched.map((name, field) => [name, field]));
    this.idNames = settings.id === undefined ? DEFAULT_IDS : [settings.id];
  }

  /** The field that holds a document's id, as the document spells it, and its value. */
  id(document: Document): { name: string; value: unknown } | undefined {
    for (const wanted of this.idNames) {
      const name = Object.hasOwn(document, wanted)
        ? wanted
        : Object.keys(document).find((key) => key.toLowerCase() === wanted);
      if (name !== undefined) return { name, value: document[name] };
      const nested = wanted.includes('.') ? valuesAt(document, wanted) : [];
      if (nested.length === 1) return { name: wanted, value: nested[0] };
    }
    return undefined;
  }

  /** The text of each searched field that has any, by lower-case name. */
  texts(document: Document): Map<string, string> {
    const texts = new Map<string, string>();
    const put = (name: string, values: unknown[]) => {
      const items = values.map((value) => (name === 'url' ? urlWords(String(value)) : String(value)));
      const text = [texts.get(name) ?? '', ...items].filter((item) => item.trim() !== '').join(ITEM_SEPARATOR);
      if (text) texts.set(name, text);
    };
    if (this.settings.fields) {
      for (const [name] of this.settings.fields) put(name, valuesAt(document, name));
      return texts;
    }
    for (const [key, value] of Object.entries(document)) {
      const name = key.toLowerCase();
      // A title is text whatever it looks like: "1984", "11/22/1963".
      if (PAPER_FIELDS.includes(name))
        put(
          name,
          valuesAt(value, undefined).filter((item) => name === 'title' || typeof item === 'string'),
        );
      else if (!this.idNames.includes(name))
        put(
          name,
          [value].flat().filter((item) => isProse(name, item)),
        );
    }
    return texts;
  }

  /** Gives a number to each searched field that has none, or to none of them if that would pass the limit. */
  register(names: Iterable<string>, place: string): void {
    const added = [...names].filter((name) => !this.numbers.has(name));
    if (this.numbers.size + added.length > LIMITS.searchedFields + PAPER_FIELDS.length) {
      throw exceeded(place, 'the number of searched fields', LIMITS.searchedFields, 'Choose some with --fields');
    }
    for (const name of added) this.numbers.set(name, this.settings.searched.push(name) - 1);
  }

  /** The searched fields and their words, in order of field number. */
  analyze(document: Document): FieldText[] {
    const analyzer = analyzerFor(this.settings.language);
    const texts = this.texts(document);
    this.register(texts.keys(), 'the index');
    return [...texts]
      .map(([name, text]) => ({ field: this.numbers.get(name) as number, text, tokens: analyzer.words(text) }))
      .sort((a, b) => a.field - b.field);
  }

  /** The id, any field named like a SKU at any depth, and any searched value that looks like a product code. */
  identifiers(id: string, document: Document): string[] {
    const values = [id];
    const searched = (path: string) => this.settings.fields?.some(([name]) => name === path) ?? !path.includes('.');
    const collect = (path: string, leaf?: Leaf) => {
      if (leaf === undefined) return;
      if (isIdentifierField(path) || (typeof leaf === 'string' && CODE.test(leaf) && searched(path)))
        values.push(String(leaf));
    };
    visitPaths(document, collect, LIMITS.documentDepth);
    return [...new Set(values.filter((value) => value.length <= LIMITS.idLength).map(identifierKey))];
  }
}

/** How an identifier is looked up. People type RS-1001 and ISBNs with or without hyphens, but 2-3 is not 23. */
export function identifierKey(text: string): string {
  const folded = fold(text.trim()).replace(/^["“](.+)["”]$/, '$1');
  const joined = folded.replaceAll('-', '');
  return joined.length > 4 && /\d/.test(joined) ? joined : folded;
}
