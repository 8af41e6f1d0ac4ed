// A zoomable chart of a tree: each branch is as wide as its size, and lies below its parent.
import { contains, growthOf, lineage, showsGrowth } from './data.js';
import { button, html, onKeys, scrollWithin, switcher } from './dom.js';
import { bytes, counted, signedBytes } from './format.js';

/** @import { Branch } from './data.js' */

const narrowestCell = 0.001; // of the chart's width

export class Icicle {
  /** @type {Map<Branch, HTMLElement>} */
  #cells = new Map();
  #query = '';
  #grows;
  #byGrowth;
  #top;
  #zoomed;
  #selected;
  #hueOf;
  #onSelect;
  #zoomIn = button('Zoom in', () => this.#zoom(this.#selected));
  #zoomOut = button('Zoom out', () => this.#zoom(this.#zoomed.above ?? this.#top));

  /**
   * @param {Branch} top @param {string} label
   * @param {(branch: Branch) => number} hueOf @param {(branch: Branch) => void} onSelect
   * @param {boolean} grows whether its branches have a size in each snapshot
   */
  constructor(top, label, hueOf, onSelect, grows = showsGrowth) {
    this.#grows = this.#byGrowth = grows;
    this.#top = this.#zoomed = this.#selected = top;
    this.#hueOf = hueOf;
    this.#onSelect = onSelect;
    this.element = html('div', { class: 'icicle', role: 'tree', tabindex: 0, 'aria-label': label });
    onKeys(this.element, {
      ArrowUp: () => this.#choose(this.#selected.above),
      ArrowDown: () => this.#choose(this.#selected.below[0]),
      ArrowLeft: () => this.#chooseSibling(-1),
      ArrowRight: () => this.#chooseSibling(1),
      Enter: () => this.#zoom(this.#selected),
      Backspace: () => this.#zoomOut.click(),
      Escape: () => this.#zoom(top),
    });
    this.#draw();
  }

  tools() {
    const legend = html('span', 'legend', html('i', 'grew'), 'grew', html('i', 'shrank'), 'shrank');
    const colour = (/** @type {boolean} */ byGrowth) => () => {
      this.#byGrowth = byGrowth;
      legend.hidden = !byGrowth;
      this.#draw();
    };
    const colours = this.#grows
      ? [legend, switcher({ 'By growth': colour(true), 'By name': colour(false) })]
      : [];
    return [...colours, this.#zoomIn, this.#zoomOut];
  }

  /** Zooms as little as it takes to show the branch. @param {Branch} branch */
  select(branch) {
    this.#selected = branch;
    if (!this.#cells.has(branch) && branch.size > 0) {
      const isWideIn = (/** @type {Branch} */ above) => branch.size >= above.size * narrowestCell * 10;
      this.#zoom(lineage(branch).find(isWideIn) ?? branch);
    }
    this.#mark();
  }

  /** Dims the cells whose names do not hold `query`. @param {string} query */
  highlight(query) {
    this.#query = query;
    this.#draw();
  }

  /** @param {Branch | null | undefined} branch */
  #choose(branch) {
    if (!branch || branch.size === 0) return;
    this.select(branch);
    this.#onSelect(branch);
  }

  /** @param {number} step */
  #chooseSibling(step) {
    const siblings = this.#selected.above?.below.filter((sibling) => sibling.size > 0) ?? [];
    this.#choose(siblings[siblings.indexOf(this.#selected) + step]);
  }

  /** @param {Branch} branch */
  #zoom(branch) {
    if (branch.size === 0) return;
    this.#zoomed = branch;
    this.#draw();
  }

  #draw() {
    this.#cells.clear();
    for (const above of lineage(this.#zoomed).slice(0, -1)) this.#addCell(above, 0, 1).classList.add('above');
    this.#addBelow(this.#zoomed, 0, 1);
    this.element.replaceChildren(...this.#cells.values());
    const depth = Math.max(...[...this.#cells.keys()].map((branch) => branch.depth));
    this.element.style.setProperty('--levels', String(depth + 1));
    this.#mark();
  }

  /** @param {Branch} branch @param {number} left @param {number} width */
  #addBelow(branch, left, width) {
    this.#addCell(branch, left, width);
    for (const child of branch.below) {
      const share = child.size / this.#zoomed.size;
      if (share >= narrowestCell) this.#addBelow(child, left, share);
      left += share;
    }
  }

  /** @param {Branch} branch @param {number} left @param {number} width */
  #addCell(branch, left, width) {
    const growth = this.#grows ? `, ${signedBytes(growthOf(branch))}` : '';
    const title = `${branch.name}\n${bytes(branch.size)} in ${counted(branch.count, 'object')}${growth}`;
    const id = `${this.element.ariaLabel?.replaceAll(' ', '-')}-${branch.index}`;
    const cell = html('div', { class: 'cell', id, role: 'treeitem', 'aria-level': branch.depth + 1, title });
    const figure = this.#byGrowth ? bytes(branch.size) + growth : bytes(branch.size);
    const name = width > 0.2 ? branch.name : branch.name.replace(/^block from /, 'from ');
    if (width > 0.02) cell.append(html('span', {}, name), html('small', {}, figure));
    cell.style.left = `${100 * left}%`;
    cell.style.width = `${100 * width}%`;
    cell.style.setProperty('--depth', String(branch.depth));
    this.#paint(cell, branch);
    cell.classList.toggle('dimmed', !contains(branch.name, this.#query));
    cell.addEventListener('click', () => this.#choose(branch));
    cell.addEventListener('dblclick', () => this.#zoom(branch));
    this.#cells.set(branch, cell);
    return cell;
  }

  /** @param {HTMLElement} cell @param {Branch} branch */
  #paint(cell, branch) {
    const growth = growthOf(branch);
    if (this.#byGrowth && growth !== 0) {
      cell.classList.add(growth > 0 ? 'grew' : 'shrank');
      const share = Math.abs(growth) / Math.max(branch.size, branch.history[0]);
      cell.style.setProperty('--strength', String(share));
    } else if (!this.#byGrowth && branch.kind !== 'top' && branch.kind !== 'rest') {
      cell.classList.add('named');
      cell.style.setProperty('--hue', String(this.#hueOf(branch)));
    }
  }

  #mark() {
    for (const [branch, cell] of this.#cells) cell.ariaSelected = String(branch === this.#selected);
    const cell = this.#cells.get(this.#selected);
    this.element.setAttribute('aria-activedescendant', cell?.id ?? '');
    if (cell) scrollWithin(this.element, cell);
    this.#zoomIn.disabled = this.#selected === this.#zoomed || this.#selected.size === 0;
    this.#zoomOut.disabled = this.#zoomed === this.#top;
  }
}
