// A zoomable chart of a tree: each branch is as wide as its size, and lies below its parent.
import { growthOf, lineage } from './data.js';
import { button, html, onKeys, onResize, scrollWithin, switcher } from './dom.js';
import { bytes, counted, signedBytes } from './format.js';

/** @import { Branch } from './data.js' */

// Shares of the chart's width.
const narrowestCell = 0.001;
const readableCell = 0.08;

export class Icicle {
  /** @type {Map<Branch, HTMLElement>} */
  #cells = new Map();
  /** @type {Set<Branch> | null} */
  #matches = null;
  /** @type {Branch | null} */
  #selected = null;
  #grows;
  #byGrowth;
  #top;
  #zoomed;
  #hueOf;
  #on;
  #zoomIn = button('Zoom in', () => this.#zoomByUser(this.#selected));
  #zoomOut = button('Zoom out', () => this.#zoomByUser(this.#zoomed.above));

  /**
   * @param {Branch} top
   * @param {{label: string, hueOf: (branch: Branch) => number, grows: boolean}} looks
   * @param {{choose: (branch: Branch, gesture?: string) => void, zoomed: () => void}} on what the user does
   */
  constructor(top, { label, hueOf, grows }, on) {
    this.#grows = this.#byGrowth = grows;
    this.#top = this.#zoomed = top;
    this.#hueOf = hueOf;
    this.#on = on;
    this.element = html('div', { class: 'icicle', role: 'tree', tabindex: 0, 'aria-label': label });
    onKeys(this.element, {
      ArrowUp: () => this.move(-1),
      ArrowDown: () => this.move(1),
      ArrowLeft: () => this.#moveToSibling(-1),
      ArrowRight: () => this.#moveToSibling(1),
      Enter: () => this.#zoomByUser(this.#selected),
      Backspace: () => this.#zoomByUser(this.#zoomed.above),
      Escape: () => this.#zoomByUser(top),
    });
    onResize(this.element, () => this.#mark());
  }

  get zoomed() {
    return this.#zoomed;
  }

  /** @param {boolean} byName @param {(byName: boolean) => void} onColour */
  tools(byName, onColour) {
    if (!this.#grows) return [this.#zoomIn, this.#zoomOut];
    const legend = html('span', 'legend', html('i', 'grew'), 'grew', html('i', 'shrank'), 'shrank');
    const colour = (/** @type {boolean} */ isByName) => {
      this.#byGrowth = !isByName;
      legend.hidden = isByName;
      this.#draw();
    };
    if (byName) colour(true);
    const choices = switcher(['By growth', 'By name'], byName ? 'By name' : 'By growth', (label) => {
      colour(label === 'By name');
      onColour(label === 'By name');
    });
    return [legend, choices, this.#zoomIn, this.#zoomOut];
  }

  /** Zooms as little as it takes to show the branch. @param {Branch | null} branch */
  select(branch) {
    this.#selected = branch;
    if (branch && !this.#cells.has(branch)) this.#zoomUntil(branch, narrowestCell * 10);
    this.#mark();
  }

  /** Zooms as little as it takes to show the branch's name. @param {Branch} branch */
  makeReadable(branch) {
    if (!this.#cells.has(branch) || branch.size < this.#zoomed.size * readableCell)
      this.#zoomUntil(branch, readableCell);
  }

  /** Dims the other cells, from the next zoom on. @param {Set<Branch> | null} matches */
  highlight(matches) {
    this.#matches = matches;
  }

  /** @param {Branch} branch */
  zoom(branch) {
    if (branch.size > 0) this.#zoomed = branch;
    this.#draw();
  }

  /** One level down, or up if `step` is negative. @param {number} step */
  move(step) {
    this.#moveTo(!this.#selected ? this.#zoomed : step < 0 ? this.#selected.above : this.#selected.below[0]);
  }

  /** @param {number} step */
  #moveToSibling(step) {
    const siblings = this.#selected?.above?.below.filter((sibling) => sibling.size > 0) ?? [];
    this.#moveTo(siblings[siblings.findIndex((sibling) => sibling === this.#selected) + step]);
  }

  /** @param {Branch | null | undefined} branch */
  #moveTo(branch) {
    if (branch && branch.size > 0) this.#on.choose(branch, 'move');
  }

  /** @param {Branch} branch @param {number} share of the width that it is to have */
  #zoomUntil(branch, share) {
    if (branch.size > 0) this.zoom(lineage(branch).find(({ size }) => branch.size >= size * share) ?? branch);
  }

  /** @param {Branch | null} branch */
  #zoomByUser(branch) {
    if (!branch || branch === this.#zoomed) return;
    this.zoom(branch);
    this.#on.zoomed();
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
    cell.classList.toggle('dimmed', this.#matches?.has(branch) === false);
    cell.addEventListener('click', () => this.#on.choose(branch));
    cell.addEventListener('dblclick', () => this.#zoomByUser(branch));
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
    const cell = this.#selected && this.#cells.get(this.#selected);
    this.element.setAttribute('aria-activedescendant', cell?.id ?? '');
    if (cell) scrollWithin(this.element, cell);
    // A button that was really disabled would drop the focus.
    this.#zoomIn.ariaDisabled = String(!this.#selected?.size || this.#selected === this.#zoomed);
    this.#zoomOut.ariaDisabled = String(this.#zoomed === this.#top);
  }
}
