// Takes snapshots, makes reports of them, and opens those in Chromium.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';

const build = resolve(process.env.MI_BUILD ?? 'build');
export const scratch = mkdtempSync(join(tmpdir(), 'mi-browser-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));

const mi = (...words) =>
  execFileSync(join(build, 'bin/mi'), words, { encoding: 'utf8', stdio: 'pipe', maxBuffer: Infinity });
export const answer = (...words) => JSON.parse(mi(...words, '--json'));

/** Gives the program `count` lines of input, and takes a snapshot after its reply to each. */
export async function snapshotsOf(name, count, ...options) {
  const env = { ...process.env, LD_PRELOAD: join(build, 'lib/libmi.so'), MI_DIR: scratch };
  const program = spawn(join(build, 'tests/browser', name), { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const files = [];
  try {
    while (files.length < count) {
      program.stdin.write('\n');
      await once(program.stdout, 'data');
      files.push(mi('snapshot', String(program.pid), ...options).trim());
    }
  } finally {
    program.stdin.end();
  }
  return files;
}

/** The two processes of the example runtime, joined. `scenario` is its command line. */
export function twoTiersSnapshot(...scenario) {
  const directory = mkdtempSync(join(scratch, 'tiers-'));
  const env = { ...process.env, LD_PRELOAD: join(build, 'lib/libmi.so'), MI_DIR: directory };
  execFileSync(join(build, 'tests/programs/two_tiers'), scenario, { env });
  const firsts = readdirSync(directory).filter((name) => name.endsWith('-0001.xml'));
  return firsts.map((name) => join(directory, name)).join(',');
}

/** Starts `mi explore`, which lasts until stop() or this process's end. */
export async function explorerOf(...files) {
  const words = ['explore', ...files, '--no-browser'];
  const server = spawn(join(build, 'bin/mi'), words, { stdio: ['ignore', 'pipe', 'inherit'] });
  const stop = () => {
    server.ref();
    return server.kill() && once(server, 'exit');
  };
  process.on('exit', () => server.kill());
  for await (const address of createInterface(server.stdout)) {
    // A test that fails before stop() must still end.
    for (const part of [server, server.stdout]) part.unref();
    return { address, stop };
  }
  assert.fail('mi explore has printed no address');
}

let reports = 0;
export function reportOf(...files) {
  const path = join(scratch, `report-${++reports}.html`);
  mi('report', ...files, '-o', path);
  return path;
}

export function launchBrowser() {
  const candidates = process.env.PATH.split(delimiter).map((directory) => join(directory, 'chromium'));
  const executablePath = candidates.find(existsSync);
  assert(executablePath, 'chromium is not on PATH; scripts/setup test installs it');
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
  ];
  return chromium.launch({ executablePath, args, chromiumSandbox: process.getuid() !== 0 });
}

/**
 * Calls use(page), and fails if the page logs anything, opens a dialog or requests anything but itself and its
 * server's answers. `path` is a report's, or an explorer's address.
 */
export async function withPage(browser, path, use) {
  const isServed = path.startsWith('http:');
  const url = isServed ? path : pathToFileURL(path).href;
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, offline: !isServed });
  const faults = [];
  page.setDefaultTimeout(120_000);
  // Chromium logs the server's refusal of a wrong selector, which the page explains.
  page.on('console', (message) => /status of 400/.test(message.text()) || faults.push(message.text()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
  page.on('dialog', (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  try {
    await page.goto(url);
    assert.deepEqual(faults, []);
    await use(page);
    assert.deepEqual(faults, []);
  } finally {
    await page.close();
  }
}

export const dataOf = async (page) => JSON.parse(await page.locator('#data').textContent());
export const openTab = (page, name) => page.locator('[role=tab]', { hasText: name }).click();
export const shown = (page, selector) => page.locator(`[role=tabpanel]:not([hidden]) ${selector}`);
export const textOf = (page, selector) => shown(page, selector).first().textContent();
export const textsOf = (page, selector) => shown(page, selector).allTextContents();
export const cell = (page, name) => shown(page, `.cell:has(> span:text-is("${name}"))`);
export const chooseTable = (page, name) => shown(page, `.switcher :text-is("${name}")`).click();
export const tableRow = (page, text) => shown(page, 'tr[aria-selected]').filter({ hasText: text }).first();
export const mebibytes = (size) => `${(size / 2 ** 20).toFixed(1)} MiB`;
export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Follows a link within the page, and waits until the page has drawn that address. */
export async function follow(page, link) {
  const address = await link.getAttribute('href');
  await link.click();
  await page.waitForFunction((hash) => location.hash === hash, address);
}

/** Waits until the whole element is in the window, and no scrolling box cuts it off. */
export const untilInView = (page, selector) =>
  page.waitForFunction((wanted) => {
    const element = document.querySelector(`[role=tabpanel]:not([hidden]) ${wanted}`);
    const { left, top, bottom } = element?.getBoundingClientRect() ?? {};
    return (
      element && [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(left + 2, y)))
    );
  }, selector);

/** Each row of each tree is its own objects plus its children, in every snapshot, and the top is the live heap. */
export function assertAddsUp(data, files) {
  const lives = files.map((file) => answer('summary', file).live);
  for (const rows of [data.dominators, data.callers, data.kinds]) {
    assert.deepEqual({ count: rows[0].count, size: rows[0].size }, lives.at(-1));
    assert.deepEqual(
      rows[0].history,
      lives.map(({ size }) => size),
    );
    const sums = rows.map((row) => ({ count: row.own_count, size: row.own_size, first: 0 }));
    for (const row of rows.slice(1)) {
      sums[row.parent].count += row.count;
      sums[row.parent].size += row.size;
      sums[row.parent].first += row.history[0];
    }
    for (const [index, row] of rows.entries()) {
      assert.deepEqual(
        [row.count, row.size, row.history.at(-1)],
        [sums[index].count, sums[index].size, row.size],
      );
      if (['top', 'holder', 'field'].includes(row.kind)) assert.equal(row.history[0], sums[index].first);
    }
  }
}
