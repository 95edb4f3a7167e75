import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, it } from 'vitest';
import { readClicks } from '../../dist/src/index.js';
import { CHROMIUM, visit } from '../support/browser.js';
import { all, catalogue, cli, fileOf, filled, freshPath, ids, KEYWORD } from '../support/helpers.js';
import { served } from '../support/server.js';

const NASTY = `<img src=x onerror="document.title='hit'"><script>document.title='hit'</script>&amp;</title>`;

describe.skipIf(!CHROMIUM)('the search page', () => {
  const folder = freshPath();
  let shop;
  let url;
  beforeAll(async () => {
    shop = await filled(catalogue(), {}, folder);
    ({ url } = await served(folder));
  });
  const shownIds = (page, mode) => page.getByRole('region', { name: mode }).locator('footer bdi').allTextContents();

  it('searches as one types, in three modes side by side, and draws the weights', async () => {
    const { page, requests, problems } = await visit(url);
    await expect.poll(() => page.getByRole('status').textContent()).toBe('28 documents.');
    await page.keyboard.type('the waterproof jack', { delay: 30 });
    await expect.poll(() => page.locator('#words').textContent()).toMatch(/jack /);
    for (const mode of ['hybrid', 'keyword', 'semantic'])
      expect(await shownIds(page, mode)).toEqual(await ids(shop, 'the waterproof jack', { mode, prefix: true }));
    const boxes = await Promise.all((await page.getByRole('region').all()).map((column) => column.boundingBox()));
    expect([new Set(boxes.map(({ y }) => y)).size, new Set(boxes.map(({ x }) => x)).size]).toEqual([1, 3]);

    const { words, hits } = await shop.search('the waterproof jack', { prefix: true, explain: true, snippets: true });
    expect(await page.locator('#words small').allTextContents()).toEqual(words.map(({ weight }) => weight.toFixed(2)));
    const drawn = await page
      .locator('li')
      .first()
      .locator('.weighted')
      .evaluateAll((spans) =>
        spans.map((span) => [span.textContent, span.title, getComputedStyle(span).backgroundColor]),
      );
    const { text, weights } = hits[0].snippet;
    expect(drawn.map((span) => span.slice(0, 2))).toEqual(
      weights.map(({ start, end, weight }) => [text.slice(start, end), `Weight ${weight.toFixed(2)}`]),
    );
    expect(new Set(drawn.map((span) => span[2])).size).toBe(
      new Set(weights.map(({ weight }) => weight.toFixed(1))).size,
    );
    expect([problems, requests.filter((request) => !request.startsWith(url))]).toEqual([[], []]);
  });

  it('narrows by a facet, and counts a click', async () => {
    const { page } = await visit(`${url}/?q=warm+`);
    await page.getByRole('checkbox', { name: 'sleep' }).click();
    await expect
      .poll(() => shownIds(page, 'hybrid'))
      .toEqual(await ids(shop, 'warm ', { filter: { category: 'sleep' } }));
    await page.getByRole('button').first().click();
    await page.getByText('Counted').waitFor();
    expect(await all(readClicks(join(folder, 'clicks.sqlite')))).toEqual([
      { query: 'warm ', id: (await shownIds(page, 'hybrid'))[0], count: 1 },
    ]);
    await page.getByRole('checkbox', { name: 'sleep' }).click();
    await expect.poll(() => shownIds(page, 'hybrid')).toHaveLength(10);
  });

  it('shows ids, titles, text, field names, values and queries as text', async () => {
    const nasty = freshPath();
    await filled(
      [1, 2].map((n) => ({ id: NASTY + n, title: NASTY, text: NASTY, [NASTY]: '<b>x</b>' })),
      KEYWORD,
      nasty,
    );
    const { page, problems } = await visit(`${(await served(nasty)).url}/?q=${encodeURIComponent(NASTY)}#unguarded`);
    await expect.poll(() => shownIds(page, 'keyword')).toEqual([`${NASTY}1`, `${NASTY}2`]);
    expect(await page.locator('h3').first().textContent()).toBe(NASTY);
    expect(await page.locator('aside').textContent()).toContain(`${NASTY}<b>x</b>`);
    expect([await page.locator('body :is(img, script, b)').count(), await page.title(), problems]).toEqual([
      0,
      'bison-search',
      [],
    ]);
  });
});

describe.skipIf(!CHROMIUM)('the report', () => {
  it('shows runs, wins, losses and the worst queries, with their text as text, from one file', async () => {
    const [index, report] = [freshPath(), `${freshPath()}.html`];
    await filled(
      [
        { id: 'a', title: `apple ${NASTY}` },
        { id: 'b', title: 'banana' },
        { id: '<i>c', title: 'cherry' },
      ],
      KEYWORD,
      index,
    );
    const queries = fileOf('queries.tsv', `1\tapple\n2\tbanana\n3\t${NASTY}\n`);
    const qrels = fileOf('qrels.txt', '1 0 a 1\n2 0 b 1\n3 0 <i>c 2\n');
    const run = fileOf('<b>old.trec', '1 Q0 b 1 2 x\n1 Q0 a 2 1 x\n2 Q0 b 1 1 x\n3 Q0 <i>c 1 1 x\n');
    const args = [
      'eval',
      '--qrels',
      qrels,
      '--run',
      run,
      '--index',
      index,
      '--queries',
      queries,
      '--metrics',
      'mrr',
      '--report',
    ];
    expect((await cli([...args, run])).stderr).toMatch(/ends in \.html/);
    expect((await cli([...args, report])).code).toBe(0);

    const { page, requests, problems } = await visit(`${pathToFileURL(report)}#unguarded`);
    const rows = (table) =>
      table
        .locator('tr')
        .evaluateAll((all) => all.slice(1).map((row) => [...row.cells].map((cell) => cell.textContent)));
    const tables = page.locator('table');
    expect((await rows(tables.nth(0))).map((row) => row.slice(0, 2))).toEqual([
      [run, '0.8333'],
      [index, expect.stringMatching(/^0\.6667-0\.1667, p=/)],
    ]);
    expect(await page.locator('h2 + p').textContent()).toBe('By mrr it wins 1 of 3 queries, loses 1 and ties 1.');
    expect(await rows(tables.nth(1))).toEqual([['apple (1)', '0.5000', '1.0000', '+0.5000']]);
    expect(await rows(tables.nth(2))).toEqual([[`${NASTY} (3)`, '1.0000', '0.0000', '-1.0000']]);
    expect(await rows(tables.nth(3))).toEqual([['1', 'grade 2 cherry <i>c', `unjudged apple ${NASTY} a`]]);
    expect([await page.locator('img, script, i').count(), requests.length, problems]).toEqual([0, 1, []]);
  });
});
