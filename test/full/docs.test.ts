import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { runPage, standIns } from '../support/docs.js';
import { project } from '../support/helpers.js';

describe('the examples run', () => {
  it.each(['indexing', 'evaluation', 'server', 'applications', 'reranking'])('in docs/%s.md', (name) =>
    runPage(`docs/${name}.md`),
  );

  it.each([
    ['README.md', ''],
    ['docs/searching.md', 'bison-search finetune ner --train tagged.conll --index shop --epochs 1'],
    ['docs/live-data.md', ''],
    // The page rolls back twice, whether or not its own trainings are adopted.
    ['docs/training.md', 'bison-search finetune intent --train intents.csv --index shop --epochs 1;'.repeat(2)],
    ['docs/queries.md', ''],
    ['docs/models.md', ''],
  ])('in %s, with a tiny model', async (page, before) => runPage(page, { before, env: { HF_HOME: await standIns() } }));
});

it('has no link to a page or a heading that is not there', () => {
  const read = (page: string) => readFileSync(project(page), 'utf8');
  const anchorsOf = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const pages = [
    'README.md',
    ...readdirSync(project('docs'))
      .filter((file) => file.endsWith('.md'))
      .map((file) => `docs/${file}`),
  ];
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\(([^)#:]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(project(target)) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
