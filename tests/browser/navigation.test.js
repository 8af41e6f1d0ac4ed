// Getting from a row to its holder, searching, and coming back to a view by its address.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  cell,
  chooseTable,
  follow,
  launchBrowser,
  openTab,
  press,
  reportOf,
  shown,
  snapshotsOf,
  tableRow,
  textOf,
  textsOf,
  withPage,
} from './harness.js';

const report = reportOf(...(await snapshotsOf('demo_shop', 2)));
const browser = await launchBrowser();

const check = (name, use) => test(name, () => withPage(browser, report, use));
const selected = (page) => textOf(page, '.details h3');
const treeRow = (page, name) => shown(page, `.rows .row:has(.name > :text-is("${name}"))`);
const focused = (page) =>
  page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);

/** All that the user has chosen, and sees as a result. */
const screen = (page) =>
  page.locator('[role=tabpanel]:not([hidden])').evaluate((panel) => ({
    text: panel.innerText,
    search: [...panel.querySelectorAll('input')].map((box) => box.value),
    marks: [...panel.querySelectorAll('[aria-selected], [aria-pressed], [aria-sort]')].map((each) =>
      [each.className, each.ariaSelected, each.ariaPressed, each.ariaSort, each.ariaExpanded].join(),
    ),
  }));

await check('rows of Rankings, Growth and Waste show who holds them', async (page) => {
  for (const [tab, table, row, path] of [
    ['Rankings', 'Holders', 'g_catalog', 'g_catalog[…]'],
    ['Rankings', 'Types', 'std::string', 'g_page_cache[…].html'],
    ['Rankings', 'Sites', 'render_page', 'g_page_cache[…]'],
    ['Rankings', 'Modules', 'demo_shop', 'g_page_cache'],
    ['Rankings', 'Objects', 'std::unordered_map', 'g_page_cache'],
    ['Growth', 'Holders', 'g_page_cache', 'g_page_cache[…].html'],
    ['Growth', 'Types', /^Page/, 'g_page_cache[…]'],
    ['Waste', '', 'duplicates', 'g_catalog[…].description'],
  ]) {
    await openTab(page, tab);
    if (table) await chooseTable(page, table);
    await tableRow(page, row).click();
    assert((await textOf(page, '.opened .expression')).startsWith(path), `${tab} ${table}`);
  }
  await follow(page, shown(page, '.opened .places a').first());
  assert.equal(await selected(page), 'description: std::string');
});

await check('the names in Suspects lead to their rows', async (page) => {
  const name = (text) => shown(page, `.suspects a:text-is("${text}")`).first();
  await follow(page, name('g_page_cache'));
  assert.equal(await selected(page), 'g_page_cache');
  await follow(page, name('g_page_cache[…].html'));
  assert.equal(await textOf(page, '.details .expression'), 'g_page_cache[…].html');
  await follow(page, name('std::string'));
  assert.match(await textOf(page, '.opened .places'), /g_page_cache → /);
  await page.goBack();
  await follow(page, name('Cart.session'));
  assert.equal(await textOf(page, 'h2'), 'Leaks');
});

await check('Back and a copied address give the same view', async (page) => {
  const steps = [
    () => treeRow(page, 'g_catalog').locator('.twisty').click(),
    () => treeRow(page, 'key: std::string').click(),
    () => shown(page, 'button:text-is("Zoom in")').click(),
    () => chooseTable(page, 'By name'),
    () => shown(page, 'input').pressSequentially('descr'),
    () => treeRow(page, 'g_catalog').click(),
    () => openTab(page, 'Rankings'),
    () => chooseTable(page, 'Types'),
    () => shown(page, 'th :text-is("Type")').click(),
    () => shown(page, 'input').pressSequentially('std::'),
    () => tableRow(page, 'std::map').click(),
    () => openTab(page, 'Allocations'),
    () => cell(page, 'render_page').click(),
    () => press(page, 'Enter'),
  ];
  const seen = [];
  for (const step of steps) {
    await step();
    seen.push({ address: page.url(), screen: await screen(page) });
  }
  assert.equal(new Set(seen.map(({ address }) => address)).size, steps.length);
  for (const before of seen.slice(0, -1).reverse()) {
    await page.goBack();
    assert.deepEqual({ address: page.url(), screen: await screen(page) }, before);
  }
  for (const copied of [2, 5, 10, 13].map((step) => seen[step])) {
    await page.goto(copied.address);
    await page.reload();
    assert.deepEqual(await screen(page), copied.screen, copied.address);
  }
});

await check('an address with wrong settings still gives a view', async (page) => {
  for (const view of ['overview', 'rankings', 'allocations', 'no-such-view']) {
    await page.goto(
      `${page.url().split('#')[0]}#${view}?row=99999&zoom=x&toggled=..-1&table=constructor&sort=?`,
    );
    assert(await shown(page, '.main').isVisible(), view);
  }
});

await check('the tree is searched by field, function and path', async (page) => {
  for (const [query, row] of [
    ['html', 'html: std::string'],
    ['render_page', 'html: std::string'],
    ['load_catalog', 'description: std::string'],
    ['g_catalog[…].name', 'name: std::string'],
  ]) {
    await shown(page, 'input').fill(query);
    assert.equal(await selected(page), row, query);
  }
});

await check(
  'a search without a match selects nothing, and clearing it brings the view back',
  async (page) => {
    await treeRow(page, 'Page').click();
    const before = await screen(page);
    await shown(page, 'input').pressSequentially('_IO_2_1_nothing');
    assert.equal(await shown(page, '[aria-selected=true]').count(), 0);
    assert.equal(await textOf(page, '.details'), 'Nothing is selected.');
    await shown(page, 'input').clear();
    assert.deepEqual(await screen(page), before);
  },
);

await check('a row that a search has found unfolds', async (page) => {
  await shown(page, 'input').fill('g_page_cache');
  const row = treeRow(page, 'g_page_cache');
  assert.equal(await row.getAttribute('aria-expanded'), 'false');
  await row.locator('.twisty').click();
  assert.match((await textsOf(page, '.rows .name')).at(-1), /^std::unordered_map/);
});

await check('the keys work from the start, and the focus stays', async (page) => {
  await press(page, 'ArrowUp');
  assert.equal(await selected(page), 'Page');

  await press(page, '/');
  await page.keyboard.type('std::string');
  const first = await selected(page);
  await press(page, 'ArrowDown');
  assert.notEqual(await selected(page), first);
  await press(page, 'Escape');
  assert.equal(await shown(page, 'input').inputValue(), '');
  assert.equal(await focused(page), 'Search rows and stacks');
  await press(page, 'Escape');
  assert.equal(await focused(page), 'Dominator tree');

  await shown(page, 'button:text-is("Zoom in")').press('Enter');
  assert.equal(await cell(page, 'g_catalog').count(), 0);
  assert.equal(await focused(page), 'Zoom in');

  await press(page, '4', 'ArrowDown', 'ArrowDown', 'ArrowDown');
  assert.equal(await textOf(page, 'tr[aria-selected=true] td'), 'g_catalog');
  await press(page, 'Escape');
  assert.equal(await shown(page, '.opened').count(), 0);
});

await browser.close();
