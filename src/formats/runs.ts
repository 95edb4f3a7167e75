import { BisonError, quote } from '../../index/errors.js';

export const RUN_FORMATS = ['trec', 'msmarco'] as const;

/** One query's lines of a run file. `results` are in rank order. */
export function formatRun(
  query: string,
  results: Map<string, number>,
  format: (typeof RUN_FORMATS)[number] = 'trec',
): string {
  const spaced = [query, ...results.keys()].find((id) => (format === 'trec' ? /\s/ : /[\t\r\n]/).test(id));
  if (spaced !== undefined) {
    throw new BisonError(
      'BAD_OPTION',
      `run: the id ${quote(spaced)} has white space, which would split its cell. Use --format msmarco if it is only spaces, or "eval --index".`,
    );
  }
  const line = ([id, score]: [string, number], i: number) =>
    format === 'trec' ? `${query} Q0 ${id} ${i + 1} ${score} bison-search\n` : `${query}\t${id}\t${i + 1}\n`;
  return [...results].map(line).join('');
}
