// The page as `mi explore` serves it: from any row down to single objects.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  answer,
  cell,
  chooseTable,
  dataOf,
  explorerOf,
  follow,
  launchBrowser,
  mebibytes,
  openTab,
  press,
  shown,
  snapshotsOf,
  tableRow,
  textOf,
  textsOf,
  withPage,
} from './harness.js';

const [file] = await snapshotsOf('demo_shop', 1);
const explorer = await explorerOf(file);
const browser = await launchBrowser();

const check = (name, use) => test(name, () => withPage(browser, explorer.address, use));
const answersIn = (page) => page.waitForFunction(() => !document.querySelector('[aria-busy]'));
const fact = (page, part, name) => textOf(page, `${part} dt:text-is("${name}") + dd`);
const objectName = (page) => shown(page, '.object h3').evaluate((title) => title.firstChild.textContent);

async function open(page, link) {
  await follow(page, link.first());
  await answersIn(page);
}

async function select(page, selectors) {
  await openTab(page, 'Objects');
  await shown(page, '.selector').fill(selectors);
  await press(page, 'Enter');
  await shown(page, '.set').filter({ hasText: selectors }).waitFor();
  await answersIn(page);
}

await check('a row of each view opens down to its objects', async (page) => {
  const inTable = (tab, table, row) => async () => {
    await openTab(page, tab);
    if (table) await chooseTable(page, table);
    await tableRow(page, row).click();
  };
  const inFlames = async () => {
    await openTab(page, 'Allocations');
    await cell(page, 'load_catalog').click();
  };
  for (const [choose, objects] of [
    [() => cell(page, 'Page').click(), '20,000'],
    [inFlames, '30,000'],
    [inTable('Rankings', 'Holders', 'g_catalog'), '30,000'],
    [inTable('Rankings', 'Types', /^std::string/), '60,000'],
    [inTable('Waste', '', 'duplicates'), '10,000'],
  ]) {
    await choose();
    await open(page, shown(page, '.members a'));
    assert.match(await fact(page, '.card', 'Selected'), new RegExp(` in ${objects} objects$`));
    assert.equal(
      await textOf(page, '.object h3 small'),
      await textOf(page, 'tr[aria-selected=true] .address'),
    );
  }
  await openTab(page, 'Leaks');
  await open(page, shown(page, 'figcaption a'));
  assert.equal(await fact(page, '.object', 'Held by'), 'No root: it is leaked.');
});

await check('typed selectors form one set, with the figures of mi size', async (page) => {
  const selectors = ['type:Page', 'type:std::map<long, Product>'];
  const size = answer('size', file, ...selectors);
  await select(page, selectors.join(' '));
  assert.equal(await fact(page, '.card', 'Retains'), `${mebibytes(size.retained)} in 70,000 objects`);

  const first = await textsOf(page, 'td.address');
  await open(page, shown(page, '.pager a:text-is("Next")'));
  assert.equal(new Set([...first, ...(await textsOf(page, 'td.address'))]).size, 2 * first.length);

  await select(page, 'type:Pgae');
  assert.match(await textOf(page, '[role=alert]'), /nothing matches type:Pgae; did you mean type:Page/);
});

await check('an object shows its fields, path and stack, and its references lead on', async (page) => {
  await select(page, 'type:Page');
  await press(page, 'ArrowDown');
  await answersIn(page);
  assert.equal(await textOf(page, '.object h3 small'), (await textsOf(page, 'td.address'))[1]);
  assert.match(await textOf(page, '.fields'), /htmlstd::string/);
  assert.equal(await textOf(page, '.expression'), 'g_page_cache[…]');
  assert.match(await textOf(page, '.stack'), /^render_page/);
  const address = await textOf(page, '.object h3 small');

  await open(page, shown(page, '.outgoing a'));
  assert.equal(await objectName(page), 'std::string');
  assert.equal(await textOf(page, '.incoming small'), address);
  await open(page, shown(page, '.path a'));
  assert.equal(await objectName(page), 'g_page_cache');
  await open(page, shown(page, '.object a:text-matches("^List all")'));
  assert.match(await textOf(page, '.pager'), /^1 to 50 of 20,001/);

  await page.goBack();
  await page.goBack();
  await page.reload();
  await answersIn(page);
  assert.equal(await objectName(page), 'std::string');
});

await test('the rows that a report folds are all there, and an ended server is told', async () => {
  const whole = await explorerOf(...(await snapshotsOf('many_names', 2)));
  await withPage(browser, whole.address, async (page) => {
    const { dominators, callers } = await dataOf(page);
    assert(dominators.length > 6000);
    assert(![...dominators, ...callers].some(({ kind }) => kind === 'rest'));
    await select(page, 'type:Marked');
    assert.match(await fact(page, '.card', 'Leaked'), / in \d objects$/);
    page.removeAllListeners('console');
    await whole.stop();
    await select(page, 'root:g_marked');
    assert.match(await textOf(page, '[role=alert]'), /does not answer/);
  });
});

await test('contents give values, duplicates and paths with keys', async () => {
  const [full] = await snapshotsOf('demo_shop', 1, '--contents');
  const inside = await explorerOf(full);
  await withPage(browser, inside.address, async (page) => {
    for (const path of ['g_catalog[…].description', 'g_catalog[4711].description']) {
      await shown(page, 'input').fill(path);
      assert.equal(await textOf(page, '.details h3'), 'description: std::string', path);
    }
    await openTab(page, 'Waste');
    assert(
      (await tableRow(page, 'duplicates').first().textContent()).includes(
        answer('waste', full).rows[0].value,
      ),
    );
    await select(page, 'root:g_catalog[4711]');
    assert.match(await textOf(page, '.fields'), /^key4711/);
  });
  await inside.stop();
});

await test('a set tells what a callback may also free', async () => {
  const [withCallbacks] = await snapshotsOf('../programs/callbacks', 1);
  const inside = await explorerOf(withCallbacks);
  await withPage(browser, inside.address, async (page) => {
    await select(page, 'root:g_array');
    assert.equal(await fact(page, '.card', 'May also free'), '48.8 KiB in 50 objects');
  });
  await inside.stop();
});

await browser.close();
await explorer.stop();
