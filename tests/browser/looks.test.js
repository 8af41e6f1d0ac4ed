// What the page shows of an awkward heap and of a runtime's, and whether it can be read.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  answer,
  chooseTable,
  launchBrowser,
  mebibytes,
  openTab,
  reportOf,
  shown,
  snapshotsOf,
  tableRow,
  textOf,
  textsOf,
  twoTiersSnapshot,
  withPage,
} from './harness.js';

const files = await snapshotsOf('tangles', 2);
const report = reportOf(...files);
const browser = await launchBrowser();

const check = (name, use, path = report) => test(name, () => withPage(browser, path, use));
const holderRow = (page, name) => shown(page, '.rows .row:has(.holder)').filter({ hasText: name });

/** Calls visit(name) on each view, with the first row of its table opened. */
async function inEachView(page, visit) {
  for (const name of await page.locator('[role=tab]').allTextContents()) {
    await openTab(page, name);
    const closed = shown(page, 'tr[aria-selected=false]:first-child');
    if ((await closed.count()) > 0) await closed.click();
    await visit(name);
  }
}

/** Runs in the page. The visible texts whose contrast, as WCAG defines it, is below 4.5. */
function faintTexts() {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  const luminance = (layers) => {
    for (const colour of layers) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((part) => linear(part / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const hasText = (element) => [...element.childNodes].some((node) => node instanceof Text);
  return [...document.querySelectorAll('body *')]
    .filter((element) => element.checkVisibility() && hasText(element))
    .filter((element) => {
      const styles = [];
      for (let at = element; at; at = at.parentElement) styles.unshift(getComputedStyle(at));
      const backgrounds = styles.map((style) => style.backgroundColor);
      const ink = styles.at(-1)[element instanceof SVGElement ? 'fill' : 'color'];
      const [dark, light] = [luminance(backgrounds), luminance([...backgrounds, ink])].sort((a, b) => a - b);
      return (light + 0.05) / (dark + 0.05) < 4.5 || styles.some((style) => style.opacity !== '1');
    })
    .map((element) => element.outerHTML);
}

await check("a site's row has the bytes of its own line", async (page) => {
  await openTab(page, 'Rankings');
  await chooseTable(page, 'Sites');
  await shown(page, 'input').fill('load_early');
  assert.deepEqual(await textsOf(page, 'td[data-title=Shallow]'), [
    '20.0 MiB',
    '4.0 MiB',
    '3.0 MiB',
    '2.0 MiB',
  ]);
  assert.equal(new Set(await textsOf(page, 'td[data-title=Line]')).size, 4);
});

await check('a holder that grew shows the stack that grew, although four are larger', async (page) => {
  await holderRow(page, 'g_store').click();
  assert.equal(await textOf(page, '.amount'), '+512.0 KiB, to 1.0 MiB in 2 objects');
  assert.match(await textOf(page, '.stack'), /^\S*\s?\S*load_late/);
  assert.equal(await shown(page, '.amount .grew').count(), 1);
});

await check('a holder that has lost one of its roots is no new one', async (page) => {
  assert.match(await textOf(page, '.suspects li'), /The holder that gained most is g_store/);
});

await check('stacks that part only in an outer frame look different', async (page) => {
  await shown(page, 'input').fill('descend');
  const [one, other] = await shown(page, '.stack').allInnerTexts();
  assert.match(one + other, /come_from_east/);
  assert.match(one + other, /come_from_west/);
});

await check('all roots of a holder and all fields of a cycle can be seen', async (page) => {
  const unfolded = async (box, summary) => {
    assert.equal(await box.locator('summary').textContent(), summary);
    await box.locator('summary').click();
    return (await box.locator('p').allInnerTexts()).join(', ').split(', ').sort();
  };
  await holderRow(page, '8 more').click();
  assert.deepEqual(
    await unfolded(shown(page, '.names'), 'and 2 more'),
    [...'0123456789'].map((digit) => `g_${digit}`),
  );
  await openTab(page, 'Leaks');
  assert.deepEqual(
    await unfolded(shown(page, '.names').first(), 'and 3 more'),
    [...'abcdefghijk'].map((letter) => `Knot.${letter}`),
  );
});

await check('the live heap has one figure, although most of it is not in memory', async (page) => {
  const live = mebibytes(answer('summary', files[1]).live.size);
  const key = await textsOf(page, '.key li');
  assert.equal(key[0], `live heap${live}`);
  assert.match(key[1], /^of it not in memory−/);
  assert.equal(await textOf(page, '.rows .figure'), live);
});

await check('a mapping has a column, and leads to its holder', async (page) => {
  assert((await textsOf(page, '.titles .figure')).includes('Mapped'));
  await openTab(page, 'Rankings');
  await chooseTable(page, 'Types');
  await tableRow(page, 'mapping from main').click();
  assert.match(await textOf(page, '.opened .places'), /^mappedg_arena → /);
});

await check('all text has a contrast of 4.5, in both themes', async (page) => {
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme });
    await page.locator(colorScheme === 'dark' ? 'html.dark' : 'html:not(.dark)').waitFor();
    await inEachView(page, async (name) => assert.deepEqual(await page.evaluate(faintTexts), [], name));
    await openTab(page, 'Overview');
    for (const colours of ['By name', 'By growth']) {
      await chooseTable(page, colours);
      for (const query of ['late', '']) {
        await shown(page, 'input').fill(query);
        assert.deepEqual(await page.evaluate(faintTexts), [], `${colours}, searching for "${query}"`);
      }
    }
  }
});

await check('names have room in a narrow window', async (page) => {
  for (const width of [600, 400]) {
    await page.setViewportSize({ width, height: 800 });
    await inEachView(page, async (name) => {
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, name);
      const names = shown(page, ':is(.rows .name, td.code:first-child)');
      const widths = await names.evaluateAll((all) => all.map((each) => each.clientWidth));
      assert(Math.min(...widths) > width / 3, `${name}: ${widths}`);
    });
  }
});

const joined = twoTiersSnapshot('rows', '50', '--view');
await check(
  "a runtime's kinds and tiers have views",
  async (page) => {
    const column = () => textsOf(page, 'tr[aria-selected] td:first-child');
    await openTab(page, 'Rankings');
    for (const [table, by] of Object.entries({ Kinds: 'kind', Tiers: 'tier' })) {
      await chooseTable(page, table);
      assert.deepEqual(
        await column(),
        answer('top', joined, '--by', by).rows.map(({ name }) => name),
      );
    }
    await tableRow(page, /^server/).click();
    assert.match(await textOf(page, '.opened'), /Path from the roots/);

    const tiers = answer('tiers', joined);
    assert(tiers.fields.length > 0 && tiers.call_rows.length > 0);
    await openTab(page, 'Tiers');
    assert.deepEqual(
      await column(),
      tiers.fields.map(({ name }) => name),
    );
    await chooseTable(page, 'Calls');
    assert.deepEqual(
      await column(),
      tiers.call_rows.map(({ method }) => method),
    );
  },
  reportOf(joined),
);

await browser.close();
