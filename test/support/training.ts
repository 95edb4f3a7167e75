import { cpSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { beforeAll } from 'vitest';
import { filled, folderOf, freshPath, open, scores } from './helpers.js';
import { askFor, clickLog, DOCUMENTS } from './jargon.js';
import { tinyModelFiles } from './tiny-model.js';

const files = tinyModelFiles();
/** Without a [MASK] the ladder skips ETC, which has tests of its own. */
export const model = folderOf({ ...files, 'tokenizer.json': files['tokenizer.json'].replace('[MASK]', '[PAD]') });
export const TINY = { model, threads: 1 };
export const clicks = clickLog(1200);
/** The same clicks, from people who use the documents' own words. */
export const literal = clicks.map(({ query, id }) => ({
  id,
  query: query.replace(/w1([01]\d)/g, (_, n) => `w${Number(n)}`),
}));
export const outcomes = ({ rungs }) => Object.fromEntries(rungs.map(({ rung, outcome }) => [rung, outcome]));
export const sample = (collection) =>
  Promise.all([askFor(3), askFor(50, 'w160'), 'w7 w2'].map((query) => scores(collection, query)));

export function storedClicks(folder) {
  const db = new Database(join(folder, 'index.sqlite'));
  const rows = db.prepare('SELECT id, generation, json FROM clicks').all() as any[];
  db.close();
  return rows.map(({ json, ...row }) => ({ ...row, ...JSON.parse(json) }));
}

/** Trains once, and gives each test a copy of its own. */
export function trainedOnce(settings, options) {
  const state: any = { folder: freshPath() };
  beforeAll(async () => {
    const collection = await filled(DOCUMENTS, settings, state.folder);
    state.untrained = await sample(collection);
    state.result = await collection.train(options);
    await collection.close();
  });
  state.copy = async () => {
    const folder = freshPath();
    cpSync(state.folder, folder, { recursive: true });
    return { folder, collection: await open({}, folder) };
  };
  return state;
}
