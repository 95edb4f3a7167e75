import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

/** A result that is computed once and kept in a file, so that a long benchmark can be resumed. */
export async function kept<T>(file: string, compute: () => Promise<T>): Promise<T> {
  if (existsSync(file)) return JSON.parse(readFileSync(file, 'utf8'));
  mkdirSync(dirname(file), { recursive: true });
  const result = await compute();
  writeFileSync(file, JSON.stringify(result));
  return result;
}
