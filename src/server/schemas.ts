import { z } from 'zod';
import { searchOptions } from '../search/options.js';

/** The most hits or facet values that one request may go through. */
const DEEPEST = 1000;

/** Checked by the library, which names the cause. Parsing it here would also drop a field called `__proto__`. */
const anyObject = (description: string) =>
  z.unknown().meta({ type: 'object', additionalProperties: true, description });
export const document = anyObject('An id, and any other JSON values');

const { mode, prefix, phrases, typos, snippets, explain } = searchOptions.shape;
const flags = { prefix, phrases, typos, snippets, explain, rerank: z.boolean().default(false) };
const counts = {
  k: z.int().min(0).max(DEEPEST).default(10),
  offset: z.int().min(0).max(DEEPEST).default(0),
  facetLimit: z.int().min(1).max(DEEPEST).default(100),
};
const facets = z.array(z.string()).max(20);

export const searchBody = z.strictObject({
  query: z.string(),
  mode,
  ...counts,
  ...flags,
  filter: anyObject('As in {"price":{"lt":50}}').optional(),
  facets: facets.optional(),
  entities: z
    .record(z.string(), z.string())
    .optional()
    .describe('For each type of entity, the field that must hold it'),
});

const jsonText = z.string().transform((text, context): unknown => {
  try {
    return JSON.parse(text);
  } catch {
    context.addIssue('expected JSON');
    return z.NEVER;
  }
});
const each = <Shape extends object, T>(shape: Shape, schema: T) =>
  Object.fromEntries(Object.keys(shape).map((name) => [name, schema])) as Record<keyof Shape, T>;

/** The same options as text, with `q` for the query. */
export const searchQuery = z
  .strictObject({
    q: z.string(),
    mode,
    ...each(counts, z.string().regex(/^\d+$/, 'expected a whole number').transform(Number).optional()),
    ...each(flags, z.stringbool().optional()),
    filter: jsonText.optional().describe('JSON'),
    facets: z
      .string()
      .transform((text) =>
        text
          .split(',')
          .map((name) => name.trim())
          .filter(Boolean),
      )
      .optional()
      .describe('Fields, with commas between'),
    entities: jsonText.optional().describe('JSON'),
  })
  .transform(({ q, ...options }): unknown => ({ query: q, ...options }))
  .pipe(searchBody);

const span = { start: z.int(), end: z.int() };
const entity = z.looseObject({ type: z.string(), text: z.string(), ...span, score: z.number() });
const part = z.looseObject({ part: z.number(), score: z.number().optional() });

export const searchResult = z.strictObject({
  hits: z.array(
    z.strictObject({
      id: z.string(),
      score: z.number(),
      document,
      ticket: z.string().optional().describe('What to send to /clicks if the hit is chosen'),
      snippet: z
        .strictObject({
          field: z.string(),
          text: z.string(),
          highlights: z.array(z.strictObject(span)),
          weights: z.array(z.strictObject({ ...span, weight: z.number() })).optional(),
        })
        .optional(),
      explanation: z.record(z.string(), part).optional(),
    }),
  ),
  facets: z
    .record(
      z.string(),
      z.array(z.strictObject({ value: z.union([z.string(), z.number(), z.boolean()]), count: z.int() })),
    )
    .optional(),
  words: z
    .array(z.strictObject({ word: z.string(), term: z.string(), weight: z.number(), documents: z.int() }))
    .optional(),
  correction: z.string().optional(),
  entities: z.array(entity).optional(),
});

export const understanding = z.looseObject({
  entities: z.array(entity).optional(),
  intent: z.looseObject({ label: z.string(), score: z.number() }).optional(),
  correction: z.string().optional(),
});

export const health = z.strictObject({
  status: z.literal('ok'),
  documents: z.int(),
  modes: z.array(mode.unwrap()),
  fields: z.array(z.string()).describe('Those that are searched'),
});

export const click = z.strictObject({
  ticket: z.string(),
  visitor: z
    .string()
    .min(1)
    .max(200)
    .optional()
    .describe("Who clicked, if not the request's address. It needs the token."),
});

export const documents = z.array(document);
export const added = z.strictObject(each({ added: 0, updated: 0, unchanged: 0, removed: 0, skipped: 0 }, z.int()));
export const failure = z.strictObject({ error: z.strictObject({ code: z.string(), message: z.string() }) });
