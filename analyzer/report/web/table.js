// A table that sorts by any column, and filters by its text.
import { contains } from './data.js';
import { button, html, meter, note } from './dom.js';
import { bytes, commas } from './format.js';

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

/** @typedef {{element: HTMLElement, filter: (query: string) => void}} Table */

/**
 * @template Item
 * @param {import('./data.js').List<Item>} list largest first
 * @param {Column<Item>[]} columns
 * @returns {Table}
 */
export function sortableTable({ rows, row_count }, columns) {
  const lines = rows.map((item) => ({
    values: columns.map((column) => column.value(item)),
    element: html(
      'tr',
      {},
      ...columns.map(({ show, value, style }) =>
        html('td', style ?? '', show?.(item) ?? String(value(item))),
      ),
    ),
  }));
  const body = html('tbody');
  const status = note();
  let query = '';

  const draw = () => {
    const shown = lines.filter(({ values }) =>
      values.some((value) => typeof value === 'string' && contains(value, query)),
    );
    body.replaceChildren(...shown.map((line) => line.element));
    const matches = query && `${commas(shown.length)} of ${commas(rows.length)} rows match. `;
    const cut =
      rows.length < row_count
        ? `This page has the largest ${commas(rows.length)} of ${commas(row_count)}.`
        : '';
    status.textContent = matches + cut;
  };
  const sortBy = (/** @type {number} */ index) => {
    const header = headers[index];
    const isRising = header.ariaSort
      ? header.ariaSort === 'descending'
      : typeof lines[0]?.values[index] === 'string';
    for (const other of headers) other.removeAttribute('aria-sort');
    header.ariaSort = isRising ? 'ascending' : 'descending';
    lines.sort((a, b) => {
      const [first, second] = (isRising ? [a, b] : [b, a]).map((line) => line.values[index]);
      return typeof first === 'string' ? first.localeCompare(String(second)) : first - Number(second);
    });
    draw();
  };
  const headers = columns.map(({ title, style }, index) =>
    html(
      'th',
      style ?? '',
      button(title, () => sortBy(index)),
    ),
  );
  draw();
  return {
    element: html('div', {}, status, html('table', {}, html('thead', {}, html('tr', {}, ...headers)), body)),
    filter(text) {
      query = text;
      draw();
    },
  };
}
