// Only with a server: the members of any set, beside one object in full.
import { addressOf } from './address.js';
import { latest, report } from './data.js';
import { card, html, link, note, onKeys, scrollWithin } from './dom.js';
import { bytes, commas, counted } from './format.js';
import { placesSection } from './holding.js';
import { amountText, factList, objectDetails, reachFacts } from './object.js';
import { answered } from './server.js';
import { bytesColumn, Table } from './table.js';

/** @import { ViewState } from './address.js' */
/** @import { Member, Members } from './server.js' */

const wholeHeap = 'dominators/0';

/** Empty for a set that was typed. @param {string} set */
function titleOf(set) {
  const [, list, number] = /^(\w+)\/(\d+)$/.exec(set) ?? [];
  const row = Number(number);
  const site = report.sites.rows[row];
  /** @type {Record<string, string | undefined>} */
  const titles = {
    dominators: report.dominators[row]?.name,
    callers: `Allocated under ${report.callers[row]?.name}`,
    holders: `Held by ${report.holders.rows[row]?.name}`,
    types: report.types.rows[row]?.name,
    sites: `Allocated in ${site?.name} ${site?.location ?? ''}`,
    modules: `Allocated by ${report.modules.rows[row]?.name}`,
    categories: report.categories?.rows[row]?.name,
    tiers: `On tier ${report.tiers?.rows[row]?.name}`,
    waste: `At ${report.waste.rows[row]?.owner}`,
    node: 'One object',
    below: 'Retained directly by one object',
  };
  return Object.hasOwn(titles, list) ? (titles[list] ?? '') : '';
}

/** @param {string} typed @param {() => void} leave */
function selectorBox(typed, leave) {
  const hint = 'type:NAME root:NAME site:FUNCTION module:NAME 0xADDRESS';
  const box = html('input', {
    type: 'search',
    class: 'selector',
    value: typed,
    placeholder: hint,
    'aria-label': 'Selectors',
    spellcheck: false,
  });
  onKeys(box, {
    Enter: () => location.assign(addressOf('objects', { set: box.value.trim() })),
    ArrowDown: leave,
  });
  return box;
}

/** @param {Members} members @param {ViewState} state @param {number} first */
function pager({ rows, row_count, screenful }, state, first) {
  if (row_count <= screenful && first === 0) return null;
  const pageLink = (/** @type {number} */ from, /** @type {string} */ text) =>
    link(state.address({ from: from || '', object: '', limit: '' }), text);
  return html(
    'p',
    'pager',
    rows.length > 0 && `${commas(first + 1)} to ${commas(first + rows.length)} of ${commas(row_count)}`,
    first > 0 && pageLink(Math.max(0, Math.min(first, row_count) - screenful), 'Previous'),
    first + rows.length < row_count && pageLink(first + screenful, 'Next'),
  );
}

/** @param {Member[]} rows @param {number} node the selected @param {(member: Member, gesture?: string) => void} choose */
function memberTable(rows, node, choose) {
  const leaked = latest.leaks_certain ? ', leaked' : ', possibly leaked';
  const selected = rows.findIndex((member) => member.node === node);
  return new Table(
    { rows, row_count: rows.length },
    [
      { title: 'Object', value: (row) => row.name + (row.leaked ? leaked : ''), style: 'code' },
      { title: 'Address', value: (row) => row.address ?? 'root', style: 'code faint address' },
      bytesColumn('Retained', (row) => row.retained),
      { title: 'Size', value: (row) => (row.size === undefined ? '' : bytes(row.size)), style: 'figure' },
    ],
    { row: selected < 0 ? undefined : selected, sort: '', isRising: false, query: '' },
    { changed: ({ row }, gesture) => row !== undefined && choose(rows[row], gesture), keepsOrder: true },
  );
}

/** @param {Members} members @param {string} set */
function setFacts({ count, shallow, mapped, unreachable, places }, set) {
  return [
    factList([
      ['Selected', count + mapped > 0 && amountText(shallow, count, mapped)],
      [
        latest.leaks_certain ? 'Leaked' : 'Possibly leaked',
        unreachable.count > 0 && `${bytes(unreachable.size)} in ${counted(unreachable.count, 'object')}`,
      ],
    ]),
    answered('size', { set }, (reach) => [factList(reachFacts(reach))]),
    ...placesSection(places),
  ];
}

/** @param {ViewState} state */
export function objectsView(state) {
  const set = state.text('set') || wholeHeap;
  const first = Number.parseInt(state.text('from')) || 0;
  const panel = html('section', { class: 'card object', 'aria-label': 'Object', hidden: true });
  const showObject = (/** @type {number} */ node) => {
    const settings = { set: `node/${node}`, ...(state.text('limit') && { limit: state.text('limit') }) };
    panel.hidden = false;
    panel.replaceChildren(answered('object', settings, (object) => objectDetails(object, state)));
  };
  const choose = (/** @type {Member} */ { node }, gesture = '') => {
    state.change({ object: node, limit: '' }, gesture);
    showObject(node);
  };

  /** @param {Members} members */
  function draw(members) {
    if (members.row_count === 0) return [note('This set has no object.')];
    const node = state.text('object') ? Number(state.text('object')) : members.rows[0]?.node;
    if (node !== undefined) showObject(node);
    const table = memberTable(members.rows, node, choose);
    return [
      ...setFacts(members, set),
      html('h4', {}, 'Those that retain most first'),
      pager(members, state, first),
      html('div', 'members-box', table.element),
    ];
  }

  const focusTable = () => list.querySelector('table')?.focus({ preventScroll: true });
  const box = selectorBox(titleOf(set) ? '' : set, focusTable);
  const list = answered('objects', { set, from: String(first) }, draw, (place) => {
    const [scroller, row] = ['.members-box', '[aria-selected=true]'].map((part) => place.querySelector(part));
    if (scroller && row) scrollWithin(scroller, row);
    // A selector that has failed wants mending.
    if (document.activeElement === document.body) (scroller ? focusTable : () => box.focus())();
    if (state.text('object') && panel.getBoundingClientRect().top > innerHeight / 2) panel.scrollIntoView();
  });
  const legend =
    'Type selectors, as for mi size, and press Enter. Several form one set, and names may hold *.';
  return [
    html(
      'div',
      'explorer',
      card('Objects', [], box, note(legend), html('h3', 'set', titleOf(set) || set), list),
      panel,
    ),
  ];
}
