// A table whose rows can be selected, sorted by any column, and filtered by their text.
import { contains } from './data.js';
import { button, html, meter, note, onKeys } from './dom.js';
import { bytes, commas } from './format.js';

/** @import { List } from './data.js' */
/** @import { Content } from './dom.js' */

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => string | number} value to sort by; strings are searched too
 * @property {(item: Item) => Node | string} [show] in place of the value
 * @property {string} [style] the cells' class
 */

/**
 * @template Item
 * @param {string} title @param {(item: Item) => number} value @param {number} [whole] for a bar beside it
 * @returns {Column<Item>}
 */
export function bytesColumn(title, value, whole) {
  const show = (/** @type {Item} */ item) =>
    html(
      'span',
      { class: 'share', title: `${commas(value(item))} bytes` },
      whole !== undefined && meter(value(item), whole),
      bytes(value(item)),
    );
  return { title, value, show, style: whole === undefined ? 'figure' : 'figure metered' };
}

/**
 * @template Item
 * @param {string} title @param {(item: Item) => number} value
 * @returns {Column<Item>}
 */
export const countColumn = (title, value) => ({
  title,
  value,
  show: (item) => commas(value(item)),
  style: 'figure',
});

/**
 * A row is known by its index in the list, and a column by its title.
 * @typedef {{row: number | undefined, sort: string, isRising: boolean, query: string}} TableState
 */

// Thousands of rows at once would be slow to lay out.
const rowsAtOnce = 250;

/** @template Item */
export class Table {
  #body = html('tbody');
  #status = note();
  #more = button('Show more rows', () => {
    this.#limit += 4 * rowsAtOnce;
    this.#draw();
    this.grid.focus({ preventScroll: true });
  });
  #limit = rowsAtOnce;
  /** The indexes of the rows that match, in order. @type {number[]} */
  #order = [];
  /** @type {Map<number, HTMLElement>} */
  #lines = new Map();
  #details = html('tr', 'opened');
  #list;
  #columns;
  #state;
  #on;
  #headers;

  /**
   * @param {List<Item>} list largest first
   * @param {Column<Item>[]} columns
   * @param {TableState} state
   * @param {object} on
   * @param {(state: TableState, gesture?: string) => void} on.changed by the user
   * @param {(item: Item, index: number) => Content[]} [on.opened] gives what appears below the selected row
   * @param {boolean} [on.keepsOrder] for a part of a list, which it would mislead to sort
   */
  constructor(list, columns, state, on) {
    this.#list = list;
    this.#columns = columns;
    this.#state = state;
    this.#on = on;
    this.#headers = columns.map((column) =>
      html(
        'th',
        column.style ?? '',
        on.keepsOrder ? column.title : button(column.title, () => this.#sortBy(column)),
      ),
    );
    const head = html('thead', {}, html('tr', {}, ...this.#headers));
    this.grid = html('table', { class: 'main', role: 'grid', tabindex: 0 }, head, this.#body);
    this.element = html('div', {}, this.#status, this.grid, this.#more);
    onKeys(this.grid, {
      ArrowUp: () => this.move(-1),
      ArrowDown: () => this.move(1),
      ...(on.opened && { Escape: () => this.#select(undefined) }),
    });
    this.#draw();
  }

  /** @param {string} query */
  filter(query) {
    this.#state.query = query;
    this.#draw();
    this.#on.changed(this.#state, 'search');
  }

  /** @param {number} step */
  move(step) {
    const row = this.#order[this.#order.findIndex((each) => each === this.#state.row) + step];
    if (row === undefined) return;
    this.#select(row, 'move');
    if (!this.#lines.has(row)) this.#draw();
    for (const line of [this.#details, this.#lines.get(row)]) line?.scrollIntoView({ block: 'nearest' });
  }

  /** @param {number | undefined} row */
  #select(row, gesture = '') {
    this.#state.row = row;
    this.#mark();
    this.#on.changed(this.#state, gesture);
  }

  /** @param {Column<Item>} column */
  #sortBy({ title, value }) {
    const { sort, isRising } = this.#state;
    const isText = this.#list.rows.some((item) => typeof value(item) === 'string');
    Object.assign(this.#state, { sort: title, isRising: sort === title ? !isRising : isText });
    this.#draw();
    this.#on.changed(this.#state);
  }

  #arrange() {
    const { rows } = this.#list;
    const { sort, isRising, query } = this.#state;
    const matches = (/** @type {Item} */ item) =>
      this.#columns.some(
        ({ value }) => typeof value(item) === 'string' && contains(String(value(item)), query),
      );
    this.#order = [...rows.keys()].filter((row) => matches(rows[row]));
    for (const [index, { title, value }] of this.#columns.entries()) {
      this.#headers[index].ariaSort = title !== sort ? null : isRising ? 'ascending' : 'descending';
      if (title !== sort) continue;
      this.#order.sort((a, b) => {
        const [first, second] = (isRising ? [a, b] : [b, a]).map((row) => value(rows[row]));
        return typeof first === 'string' ? first.localeCompare(String(second)) : first - Number(second);
      });
    }
  }

  #draw() {
    const { rows, row_count } = this.#list;
    this.#arrange();
    while (this.#order.findIndex((row) => row === this.#state.row) >= this.#limit) this.#limit += rowsAtOnce;
    this.#lines = new Map(this.#order.slice(0, this.#limit).map((row) => [row, this.#line(row)]));
    this.#body.replaceChildren(...this.#lines.values());
    this.#more.hidden = this.#order.length <= this.#limit;
    const matches =
      this.#state.query && `${commas(this.#order.length)} of ${commas(rows.length)} rows match. `;
    const cut =
      rows.length < row_count
        ? `This page has the largest ${commas(rows.length)} of ${commas(row_count)}.`
        : '';
    this.#status.textContent = matches + cut;
    this.#mark();
  }

  /** @param {number} row */
  #line(row) {
    const item = this.#list.rows[row];
    const cells = this.#columns.map(({ title, show, value, style }) =>
      html('td', { class: style ?? '', 'data-title': title }, show?.(item) ?? String(value(item))),
    );
    const line = html('tr', {}, ...cells);
    line.addEventListener('click', () => {
      // The user may only have marked a name, to copy it.
      if (getSelection()?.isCollapsed === false && line.contains(getSelection()?.anchorNode ?? null)) return;
      this.#select(row === this.#state.row && this.#on.opened ? undefined : row);
    });
    return line;
  }

  #mark() {
    const { row } = this.#state;
    for (const [each, line] of this.#lines) line.ariaSelected = String(each === row);
    if (this.#details.contains(document.activeElement)) this.grid.focus({ preventScroll: true });
    this.#details.remove();
    if (row === undefined || !this.#lines.has(row) || !this.#on.opened) return;
    const contents = this.#on.opened(this.#list.rows[row], row);
    this.#details.replaceChildren(html('td', { colspan: this.#columns.length }, ...contents));
    this.#lines.get(row)?.after(this.#details);
  }
}
