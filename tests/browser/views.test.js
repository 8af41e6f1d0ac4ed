// Each view of the demo's report, by mouse and by keyboard.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  answer,
  assertAddsUp,
  cell,
  dataOf,
  launchBrowser,
  mebibytes,
  openTab,
  press,
  reportOf,
  shown,
  snapshotsOf,
  textOf,
  withPage,
} from './harness.js';

const files = await snapshotsOf('demo_shop', 2);
const single = reportOf(files[0]);
const series = reportOf(...files);
const browser = await launchBrowser();

const check = (name, path, use) => test(name, () => withPage(browser, path, use));
const widthOf = async (locator) => (await locator.boundingBox()).width;
const firstColumn = (page) => shown(page, 'td:first-child').allTextContents();

await check('the overview has the figures of mi summary, and fits a laptop', single, async (page) => {
  const summary = answer('summary', files[0]);
  assert.match(await textOf(page, '.suspects'), /g_page_cache/);
  assert.equal(await textOf(page, '.pair .heading strong'), mebibytes(summary.resident));
  assert.equal(await textOf(page, '.row:has(.holder) .figure'), mebibytes(summary.holders[0].held));
  assert.equal(await page.locator('[role=tab]', { hasText: 'Growth' }).count(), 0);
  const size = await page.evaluate(() => [document.body.scrollWidth, document.body.scrollHeight]);
  assert.deepEqual(size, [1366, 768]);
});

await check('a click in the chart selects the row, with its path and stacks', single, async (page) => {
  await cell(page, 'Page').click();
  assert.equal(await textOf(page, '.row[aria-selected=true] .objects'), 'Page');
  assert.equal(await textOf(page, '.expression'), 'g_page_cache[…]');
  assert.match(await textOf(page, '.stack'), /^render_page \(shop_service.cpp:\d+\)search .*main /);
});

await check('a click in the tree selects the cell, and rows fold', single, async (page) => {
  const row = shown(page, '.row:has(.holder:text-is("g_catalog"))');
  await row.click();
  assert.equal(await textOf(page, '.cell[aria-selected=true] span'), 'g_catalog');
  const wasOpen = await row.getAttribute('aria-expanded');
  const before = await shown(page, '.row').count();
  await row.locator('.twisty').click();
  assert.notEqual(await row.getAttribute('aria-expanded'), wasOpen);
  assert.notEqual(await shown(page, '.row').count(), before);
});

await check('the chart zooms in and out', single, async (page) => {
  const whole = await widthOf(cell(page, 'live heap'));
  const before = await widthOf(cell(page, 'g_catalog'));
  const { holders, live } = answer('summary', files[0]);
  assert(Math.abs(before / whole - holders[1].held / live.size) < 0.002);
  await cell(page, 'g_catalog').dblclick();
  assert.equal(await widthOf(cell(page, 'g_catalog')), whole);
  assert.equal(await cell(page, 'g_page_cache').count(), 0);
  await page.getByText('Zoom out').click();
  assert.equal(await widthOf(cell(page, 'g_catalog')), before);
});

await check('the keyboard reaches the search, the chart, the tree and the tabs', single, async (page) => {
  const selected = () => textOf(page, '.details h3');
  await press(page, '/', 'Enter', 'Home', 'ArrowDown');
  assert.equal(await selected(), 'g_page_cache');
  await press(page, 'ArrowLeft', 'ArrowDown');
  assert.equal(await selected(), 'g_catalog');
  await press(page, 'Shift+Tab', 'ArrowLeft', 'Enter');
  assert.equal(await selected(), 'g_page_cache');
  assert.equal(await cell(page, 'g_catalog').count(), 0);
  await press(page, 'Escape');
  assert.equal(await cell(page, 'g_catalog').count(), 1);
  await press(page, '2', 'ArrowRight');
  assert.equal(await textOf(page, 'h2'), 'The live heap, ranked');
});

await check('a search narrows the tree', single, async (page) => {
  await shown(page, 'input').fill('G_CATA');
  assert.deepEqual(await shown(page, '.rows .name').allTextContents(), ['live heap', 'g_catalog']);
  assert.match(await cell(page, 'g_page_cache').getAttribute('class'), /dimmed/);
  await shown(page, 'input').fill('no such name');
  assert.match(await textOf(page, '.rows'), /No row has that name/);
});

await check('the flame graph adds up the calls that match', single, async (page) => {
  const size = mebibytes(answer('size', files[0], 'site:render_page').shallow);
  await openTab(page, 'Allocations');
  await cell(page, 'render_page').click();
  assert.equal(await textOf(page, '.selection strong'), size);
  await shown(page, 'input').fill('render_');
  assert((await textOf(page, 'output')).startsWith(size));
});

await check('rankings sort and filter', single, async (page) => {
  const { rows } = answer('top', files[0], '--by', 'type', '--limit', '500');
  const names = () => rows.map(({ name }) => name);
  await openTab(page, 'Rankings');
  await shown(page, '.switcher :text-is("Types")').click();
  assert.deepEqual(await firstColumn(page), names());
  await shown(page, 'th :text-is("Objects")').click();
  rows.sort((a, b) => b.count - a.count);
  assert.deepEqual(await firstColumn(page), names());
  await shown(page, 'th :text-is("Objects")').click();
  rows.sort((a, b) => a.count - b.count);
  assert.deepEqual(await firstColumn(page), names());
  await shown(page, 'input').fill('page');
  assert.deepEqual(
    await firstColumn(page),
    names().filter((name) => /page/i.test(name)),
  );
});

await check('the leaked cycle is drawn with its kinds and fields', single, async (page) => {
  await openTab(page, 'Leaks');
  assert.equal(await shown(page, '.group').count(), 2);
  for (const group of await shown(page, '.group').all()) {
    const kinds = await group.locator('.kind title').allTextContents();
    assert(kinds.includes('Session') && kinds.includes('Cart'), String(kinds));
    assert.deepEqual((await group.locator('.closing text').allTextContents()).sort(), ['cart', 'session']);
  }
});

await check('waste has the rows of mi waste', single, async (page) => {
  const { rows } = answer('waste', files[0], '--limit', '500');
  await openTab(page, 'Waste');
  assert(rows.length > 0);
  assert.deepEqual(
    await shown(page, 'td:nth-child(4)').allTextContents(),
    rows.map(({ change }) => change),
  );
  assert.deepEqual(
    await shown(page, 'td:nth-child(1)').allTextContents(),
    rows.map(({ owner }) => owner),
  );
});

await check('the theme follows the system, and can be changed', single, async (page) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.locator('html.dark').waitFor();
  assert.notEqual(await background(), light);
  await page.getByText('Light or dark').click();
  assert.equal(await background(), light);
});

await check('several snapshots show what grew', series, async (page) => {
  const [before, after] = files.map((file) => answer('size', file, 'root:g_page_cache').retained);
  assertAddsUp(await dataOf(page), files);
  assert((await textOf(page, '.suspects li')).includes(`g_page_cache: +${mebibytes(after - before)}`));
  assert.equal(await cell(page, 'g_page_cache').getAttribute('class'), 'cell grew');
  assert.equal(await cell(page, 'g_catalog').getAttribute('class'), 'cell');
  await openTab(page, 'Growth');
  assert.equal(await shown(page, '.timeline .live circle').count(), 2);
  assert.deepEqual(await shown(page, 'tbody tr:first-child td').allTextContents(), [
    'g_page_cache',
    '',
    mebibytes(before),
    mebibytes(after),
    `+${mebibytes(after - before)}`,
  ]);
});

await check('the history has the peak of mi history, and two flame graphs', series, async (page) => {
  await openTab(page, 'History');
  assert((await textOf(page, 'p')).includes(mebibytes(answer('history', files[1]).peak.size)));
  assert.equal(await cell(page, 'render_page').count(), 2);
});

await browser.close();
