import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, onTestFinished } from 'vitest';

export const CHROMIUM = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, 'chromium'))
  .find(existsSync);

let browser: Browser;
afterAll(() => browser?.close());

/** A page, with all that it asks for and all that goes wrong in it. */
export async function visit(url: string) {
  browser ??= await chromium.launch({ executablePath: CHROMIUM });
  // Text must stay text by itself, and not only because the page's policy would stop a script.
  const page = await browser.newPage({ bypassCSP: url.includes('#unguarded') });
  onTestFinished(() => page.close());
  const [requests, problems] = [[], []];
  page.on('request', (request) => requests.push(request.url()));
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  await page.goto(url);
  return { page, requests, problems };
}
