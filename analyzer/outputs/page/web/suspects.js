// The sentences of `mi summary`, in which each name leads to the row that it means.
import { addressOf } from './address.js';
import { dominatorTree, growthOf, heaviestBelow, lineage, report, showsGrowth, stepsOf } from './data.js';
import { card, html, link, note } from './dom.js';
import { bytes, signedBytes } from './format.js';
import { expressionOf } from './holding.js';

/** @import { Branch } from './data.js' */

/** @param {Branch} branch */
const rowAddress = (branch) => addressOf('overview', { row: branch.index });

/** By name. Of namesakes the first counts, so each source goes from its largest down. */
function addressesOfNames() {
  /** @type {Map<string, string>} */
  const addresses = new Map();
  const add = (/** @type {string} */ name, /** @type {string} */ address) =>
    name && !addresses.has(name) && addresses.set(name, address);
  const weight = (/** @type {Branch} */ branch) => branch.size + branch.mapped;
  const [top, ...branches] = dominatorTree();
  // A sentence is never about a small row, and a small one's name may be a common word.
  const large = branches.filter((branch) => branch.kind !== 'rest' && weight(branch) >= weight(top) / 200);
  large.sort((a, b) => weight(b) - weight(a));
  for (const branch of large) if (branch.kind !== 'objects') add(branch.name, rowAddress(branch));
  for (const branch of large) {
    if (!branch.path) continue;
    const expression = expressionOf(stepsOf(branch.path));
    for (const name of [expression, branch.path.address]) add(name, rowAddress(branch));
  }
  for (const { fields, stack, address } of [...report.leaks.rows, ...report.leaks.possible.rows]) {
    const site = stack
      .slice(0, 1)
      .map(({ function: name, location }) => (location ? `${name} (${location})` : name));
    for (const name of [...fields, ...site, address]) add(name, addressOf('leaks'));
  }
  for (const [table, { rows }] of Object.entries({ Types: report.types, Sites: report.sites })) {
    for (const [row, { name, location }] of rows.slice(0, 50).entries())
      add(location ? `${name} (${location})` : name, addressOf('rankings', { table, row }));
  }
  for (const branch of large)
    for (const root of branch.roots ?? []) add(report.texts[root], rowAddress(branch));
  return addresses;
}

// Where the sentences put names: at their start, or after one of these.
const beforeName = /^|(?<=\b(?:and|are|as|at|by|from|in|is|of|through) |[,;→] )/g;

/** @param {string} sentence @param {Map<string, string>} addresses */
function withLinks(sentence, addresses) {
  const names = [...addresses.keys()]
    .filter((name) => sentence.includes(name))
    .sort((a, b) => b.length - a.length);
  const item = html('li');
  let end = 0;
  for (const { index } of sentence.matchAll(beforeName)) {
    const isHere = (/** @type {string} */ name) =>
      sentence.startsWith(name, index) && !/^(\w|::|<)/.test(sentence.slice(index + name.length));
    const name = index >= end && names.find(isHere);
    if (!name) continue;
    item.append(sentence.slice(end, index), link(addresses.get(name) ?? '', name));
    end = index + name.length;
  }
  item.append(sentence.slice(end));
  return item;
}

/** @param {Branch} top */
function growthSentence(top) {
  const change = `From the first snapshot to the last, the live heap went from ${bytes(top.history[0])} to ${bytes(top.size)}.`;
  const end = heaviestBelow(top, growthOf);
  const holder = lineage(end)[1];
  if (growthOf(top) <= 0 || !holder) return html('li', {}, change);
  const how = end.below.length > 0 ? 'held through' : 'of';
  return html(
    'li',
    {},
    `${change} The holder that gained most is `,
    link(rowAddress(holder), holder.name),
    `: ${signedBytes(growthOf(holder))}`,
    ...(end === holder
      ? []
      : [`, including ${bytes(growthOf(end))} ${how} `, link(rowAddress(end), end.name)]),
    '.',
  );
}

export function suspectsCard() {
  const addresses = addressesOfNames();
  const sentences = report.summary.suspects.map((sentence) => withLinks(sentence, addresses));
  if (showsGrowth) sentences.unshift(growthSentence(dominatorTree()[0]));
  return card(
    'Suspects',
    [],
    sentences.length > 0 ? html('ul', 'suspects', ...sentences) : note('Nothing stands out.'),
  );
}
