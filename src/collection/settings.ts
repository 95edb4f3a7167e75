import { z } from 'zod';
import { BisonError, quote } from '../../index/errors.js';
import { BASE_MODEL, canonicalName } from '../model/checkpoint.js';
import { INITIAL_GATE } from '../model/parameters.js';
import type { Precision } from '../runtime/encoder-graph.js';
import type { Fusion } from '../search/fusion.js';
import { PAPER_FIELDS } from '../text/fields.js';
import { LANGUAGES, type Language } from '../text/languages.js';
import type { Task } from '../text/tasks.js';
import type { Statistics } from '../text/weights.js';

/** How a collection is indexed. These are stored with it, so they need be given only once; `refresh` changes them. */
export interface IndexOptions {
  /** A Hugging Face name or a folder, or `none` for keyword search alone. Default: all-MiniLM-L6-v2. */
  model?: string;
  /**
   * The fields to search, by path, each with an optional weight: `['title^2', 'text']`. Weights from 0.5 to 4 are
   * usual. The default, `['*']`, is every top-level string or list of strings that is prose, with the title counting
   * twice.
   */
  fields?: string[];
  /** Encode at most this many 128-token passages of a document. Keyword search still sees all of it. Default: `all`. */
  passages?: number | 'all';
  /** Picks the stemmer and the stop list. Default: `english`. */
  language?: Language;
  /** `fp32` gives the reference library's vectors, at a third of the speed and no better ranking. Default: `int8`. */
  precision?: Precision;
  /**
   * How strongly word weights steer an untrained model's attention. 0 is plain BERT; above 0.2 hurts. Default: 0.05.
   */
  gate?: number;
}

const FIELD = /^\s*([^^]*[^^\s])\s*(?:\^\s*(\d{1,6}(?:\.\d+)?|\.\d+))?\s*$/;

export const indexOptions = z.strictObject({
  model: z.string().min(1).optional(),
  fields: z.array(z.string().regex(FIELD, 'expected a name with an optional weight, as in title^2')).min(1).optional(),
  passages: z.union([z.int().positive(), z.literal('all')], 'expected a whole number above 0, or "all"').optional(),
  language: z.enum(LANGUAGES).optional(),
  precision: z.enum(['int8', 'fp32']).optional(),
  gate: z.number().min(0).max(1).optional(),
});

export interface Settings {
  /** The id's field, if it is not `id` or `_id`. */
  id?: string;
  /** The fields that the user chose, with their weights. */
  fields?: [name: string, weight: number][];
  model: string;
  passages: number | 'all';
  language: Language;
  precision: Precision;
  gate: number;
  /** The names of the searched fields, by field number. */
  searched: string[];
  /** What the stored vectors were made with. The fingerprint is that of `model`, even if a trained tower stands in. */
  encoding?: Encoding;
  learned?: Learned;
  /** What `rollback` returns to. */
  previous?: Learned;
}

/** What training has put in place of the defaults. */
export interface Learned {
  /** Counts the trainings that were adopted, and names their clicks in the store. */
  generation: number;
  /** By field name. */
  weights?: [name: string, weight: number][];
  /** The weight of the learned clicks. */
  clicks?: number;
  fusion?: Fusion;
  /** Fingerprints of towers in the index's folder. Queries use the documents' tower unless they have their own. */
  queryTower?: string;
  documentTower?: string;
  /** Fingerprints of fine-tuned models in the same folder. */
  heads?: Partial<Record<Task, string>>;
}

export interface Encoding extends Omit<Statistics, 'documentFrequency'> {
  revision?: string;
  fingerprint: string;
}

export const DEFAULT_SETTINGS: Settings = {
  model: BASE_MODEL,
  passages: 'all',
  language: 'english',
  precision: 'int8',
  gate: INITIAL_GATE,
  searched: PAPER_FIELDS,
};

const TITLE_WEIGHT = 2;

function parseField(field: string): [string, number] {
  const [, name, weight] = FIELD.exec(field) as RegExpExecArray;
  return [name.toLowerCase(), Number(weight ?? 1)];
}

/** The settings that the options ask for, in stored form. */
export function requested({ id, model, fields, ...rest }: IndexOptions & { id?: string }): Partial<Settings> {
  const settings = {
    ...rest,
    id: id?.toLowerCase(),
    model: model === undefined || model === 'none' ? model : canonicalName(model),
    fields: fields && [...new Map(fields.map(parseField))],
  };
  const given = Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
  return fields?.join() === '*' ? { ...given, fields: undefined } : given;
}

function forgetting(settings: Settings, forgotten: Partial<Record<keyof Learned, undefined>>): Settings {
  const [learned, previous] = [settings.learned, settings.previous].map(
    (kept) => kept && ({ ...kept, ...forgotten } as Learned),
  );
  return { ...settings, learned, previous };
}

/** Settings for an index that is about to be filled from nothing. Fields that the user gives replace fitted weights. */
export function restarted(settings: Settings, changes: Partial<Settings>): Settings {
  const kept = 'fields' in changes ? forgetting(settings, { weights: undefined }) : settings;
  return { ...kept, ...changes, searched: PAPER_FIELDS, encoding: undefined };
}

/** Trained towers, and the fusion that was fitted to them, are of no use with another model. */
export function withoutTowers(settings: Settings): Settings {
  return forgetting(settings, { fusion: undefined, queryTower: undefined, documentTower: undefined });
}

/** The fingerprints of the towers and heads that these settings use or could return to. */
export function trainedTowers({ learned, previous }: Pick<Settings, 'learned' | 'previous'>): string[] {
  return [learned, previous].flatMap((kept) =>
    [kept?.queryTower ?? [], kept?.documentTower ?? [], Object.values(kept?.heads ?? {})].flat(),
  );
}

/** The names of the settings that `wanted` would change. */
export function differences(stored: Settings, wanted: Partial<Settings>): (keyof Settings)[] {
  return (Object.keys(wanted) as (keyof Settings)[]).filter(
    (name) => JSON.stringify(wanted[name]) !== JSON.stringify(stored[name]),
  );
}

export function conflict(folder: string, stored: Settings, name: keyof Settings): BisonError {
  const value = name === 'fields' ? stored.fields?.map((field) => field.join('^')).join() : stored[name];
  const remedy = name === 'id' ? 'index into a new folder' : `change it with "bison-search refresh --${name}"`;
  return new BisonError(
    'SETTINGS_CONFLICT',
    `${folder}: the index was built with ${value === undefined ? `the default ${name}` : `${name} ${quote(value)}`}. Leave the option out, or ${remedy}.`,
  );
}

/** Each searched field's weight, by field number. */
export function fieldWeights({
  searched,
  fields,
  learned,
}: Pick<Settings, 'searched' | 'fields' | 'learned'>): number[] {
  const chosen = new Map([...(fields ?? [['title', TITLE_WEIGHT] as const]), ...(learned?.weights ?? [])]);
  return searched.map((name) => chosen.get(name) ?? 1);
}
