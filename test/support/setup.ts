import { execSync } from 'node:child_process';

/** Compiles the source, and downloads the base model once so that no test has to wait for it. */
export async function setup() {
  execSync('npm run --silent build', { stdio: 'inherit' });
  const { BASE_MODEL, openCheckpoint } = await import('../../dist/src/model/checkpoint.js');
  await openCheckpoint(BASE_MODEL);
}
