/** What the product refuses to go beyond. */
export const LIMITS = {
  /** One document as JSON, or one line or row of a file, in characters. */
  documentSize: 16_000_000,
  idLength: 2048,
  /** Distinct field paths in one document, and how deeply it nests. */
  fieldsPerDocument: 2000,
  documentDepth: 32,
  /** Searched fields in one index. */
  searchedFields: 250,
  queryLength: 20_000,
  phrases: 32,
  /** `offset + k`. */
  results: 100_000,
  /** Pairs of a query and a document that one training reads. Of a longer log, it takes the commonest queries. */
  trainingPairs: 500_000,
  /** Triples that one training reads, from the start of its input. */
  triples: 200_000,
  /** Distinct queries that one pre-training reads, from the start of its log. */
  loggedQueries: 1_000_000,
  /** Examples for one head, and the characters in one of them or in a logged query. */
  examples: 1_000_000,
  exampleLength: 2000,
} as const;
