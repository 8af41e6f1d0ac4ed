// A card that shows one of several tables, with one search box for all.
import { card, html, note, searchBox, switcher } from './dom.js';
import { Table } from './table.js';

/** @import { ViewState } from './address.js' */
/** @import { List } from './data.js' */
/** @import { Content } from './dom.js' */
/** @import { Column, TableState } from './table.js' */

/**
 * @typedef {(state: TableState, changed: (state: TableState, gesture?: string) => void) =>
 *   Pick<Table<unknown>, 'element' | 'grid' | 'filter' | 'move'>} TableMaker
 */

/**
 * @template Item
 * @param {List<Item>} list @param {Column<Item>[]} columns
 * @param {(item: Item, index: number) => Content[]} opened what appears below the selected row
 * @returns {TableMaker}
 */
export const tableOf = (list, columns, opened) => (state, changed) =>
  new Table(list, columns, state, { changed, opened });

/** @param {ViewState} state @param {string} title @param {Record<string, TableMaker>} tables @param {string} legend */
export function tablesCard(state, title, tables, legend) {
  const labels = Object.keys(tables);
  const chosen = () => labels.find((label) => label === state.text('table')) ?? labels[0];
  const make = () =>
    tables[chosen()](
      {
        row: state.text('row') ? Number(state.text('row')) : undefined,
        sort: state.text('sort'),
        isRising: state.text('order') === 'rising',
        query: state.text('q'),
      },
      ({ row, sort, isRising, query }, gesture) =>
        state.change({ row, sort, order: isRising ? 'rising' : '', q: query }, gesture),
    );
  let table = make();
  const place = html('div', {}, table.element);
  const choices = switcher(labels, chosen(), (label) => {
    state.change({ table: label, row: '', sort: '', order: '' });
    table = make();
    place.replaceChildren(table.element);
  });
  const search = searchBox('Search names', state.text('q'), {
    search: (query) => table.filter(query),
    step: (by) => table.move(by),
    leave: () => table.grid.focus(),
  });
  return card(title, [labels.length > 1 && choices, search], note(legend), place);
}
