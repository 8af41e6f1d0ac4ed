// Reports of awkward snapshots: odd and long names, too many branches, and gaps.
import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  assertAddsUp,
  dataOf,
  launchBrowser,
  openTab,
  press,
  reportOf,
  scratch,
  shown,
  snapshotsOf,
  textOf,
  textsOf,
  untilInView,
  withPage,
} from './harness.js';

const files = await snapshotsOf('many_names', 2);
const browser = await launchBrowser();

let copies = 0;
function changed(pattern, replacement, original = files[1]) {
  const path = join(scratch, `changed-${++copies}.xml`);
  const text = readFileSync(original, 'latin1');
  assert(pattern.test(text), `the snapshot has no ${pattern}`);
  writeFileSync(
    path,
    text.replace(pattern, () => replacement),
    'latin1',
  );
  return path;
}
const withGap = (attributes) => changed(/<end /, `<gaps><gap ${attributes}/></gaps><end `);

await test('markup and odd bytes in names stay text', async () => {
  const name = `</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>&amp;"'\\`;
  const escaped = name.replace(/[<>&"]/g, (letter) => `&#${letter.charCodeAt(0)};`);
  const report = reportOf(files[0], changed(/name="6Marked"/, `name="${escaped}"`));
  await withPage(browser, report, async (page) => {
    assert.match(await textOf(page, '.rows'), /thread \d+ \(<\/script>\S*\\x1b\)/);
    await shown(page, '.row:has(.objects)').filter({ hasText: name }).click();
    assert.equal(await textOf(page, '.details h3'), name);
    for (const tab of ['Growth', 'Rankings', 'Leaks']) {
      await openTab(page, tab);
      if (tab !== 'Leaks') await shown(page, '.switcher :text-is("Types")').click();
      assert((await shown(page, ':is(td, .kind title)').allTextContents()).includes(name), tab);
    }
    assert.equal(await page.locator('img').count(), 0);
    assert.equal(await page.locator('script').count(), 2);
    const policy = await page.locator('meta[http-equiv=Content-Security-Policy]').getAttribute('content');
    assert.match(policy, /^default-src 'none'; script-src 'sha256-[^' ]+'; style-src 'sha256-[^' ]+';/);
  });
});

await test('folded rows add up, in each snapshot', () =>
  withPage(browser, reportOf(...files), async (page) => {
    const data = await dataOf(page);
    for (const rows of [data.dominators, data.callers]) assert(rows.some(({ kind }) => kind === 'rest'));
    assertAddsUp(data, files);
    for (const row of data.dominators.filter(({ kind, own_count }) => kind === 'objects' && own_count > 0)) {
      assert.equal(data.texts[data.steps[row.path.step][1]], row.name);
      assert(row.stacks.reduce((sum, { size }) => sum + size, 0) <= row.size);
    }
  }));

await test('in a large tree, the selection and the match are in view', () =>
  withPage(browser, reportOf(files[1]), async (page) => {
    const { dominators, callers } = await dataOf(page);
    await shown(page, 'input').fill('block from');
    await press(page, 'Enter', 'End');
    await untilInView(page, '.row[aria-selected=true]');
    assert(
      (await textsOf(page, '.rows .row')).length < dominators.length / 2,
      'not all rows have an element',
    );
    const last = await textOf(page, '.details h3');
    await page.reload();
    assert.equal(await textOf(page, '.details h3'), last);
    await untilInView(page, '.row[aria-selected=true]');

    await openTab(page, 'Allocations');
    const { name } = callers.findLast(({ kind }) => kind === 'function');
    await shown(page, 'input').fill(name);
    await untilInView(page, '.cell[aria-selected=true]');
    assert.equal(await textOf(page, '.cell[aria-selected=true] span'), name);
  }));

await test('long names do not take the page over 5 MB', async () => {
  // Without the program's file, every site is named after the program.
  const moved = changed(/path="[^"]*many_names"/, `path="${scratch}/gone"`);
  const file = changed(/program="many_names"/, `program="${'&lt;'.repeat(2000)}"`, moved);
  const report = reportOf(file);
  assert(statSync(report).size < 5_000_000);
  await withPage(browser, report, async (page) => {
    const data = await dataOf(page);
    assert(data.dominators.some(({ name }) => name.includes('<…<')));
    assert(data.dominators.length > 10);
    assertAddsUp(data, [file]);
  });
});

await test('unreadable memory makes leaks possible ones', () =>
  withPage(browser, reportOf(withGap('kind="unreadable" amount="4096"')), async (page) => {
    assert.match(await page.locator('.caveat').textContent(), /4.0 KiB of memory could not be read/);
    await openTab(page, 'Leaks');
    assert.equal(await textOf(page, 'h2'), 'Possible leaks');
  }));

await test('an invisible heap gets no figures', () =>
  withPage(browser, reportOf(files[0], withGap('kind="sanitizer" name="libasan.so"')), async (page) => {
    assert.match(await page.locator('.caveat').textContent(), /The heap cannot be seen/);
    assert.deepEqual(await page.locator('[role=tab]').allTextContents(), ['Overview']);
    assert.doesNotMatch(await page.locator('main').textContent(), /live heap|leaked/);
  }));

await browser.close();
