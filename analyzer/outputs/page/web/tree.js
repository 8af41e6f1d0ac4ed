// The dominator tree as rows that expand.
import { growthOf, lineage, showsGrowth } from './data.js';
import { growthLabel, html, meter, note, onKeys, onResize } from './dom.js';
import { bytes, commas, percent } from './format.js';

/** @import { Branch } from './data.js' */

const rowHeight = 23; // as in views.css
// Tens of thousands of elements would be slow, so only the rows around the visible ones have one.
const rowsDrawn = 300;

export class Tree {
  list = html('div', { class: 'rows', role: 'tree', tabindex: 0, 'aria-label': 'Dominator tree' });
  /** The rows that are not folded or filtered away, in order. @type {Branch[]} */
  #listed = [];
  /** @type {Map<Branch, HTMLElement>} */
  #drawn = new Map();
  #firstDrawn = 0;
  /** @type {Set<Branch>} */
  #open = new Set();
  /** While searching: the matches, and the branches above them. @type {Set<Branch> | null} */
  #found = null;
  /** @type {Branch | null} */
  #selected = null;
  #branches;
  #showsMapped;
  #on;

  /**
   * @param {Branch[]} branches
   * @param {{choose: (branch: Branch, gesture?: string) => void, toggled: () => void}} on what the user does
   */
  constructor(branches, on) {
    const top = branches[0];
    this.#branches = branches;
    this.#on = on;
    this.#showsMapped = top.mapped > top.size / 20;
    const titles = this.#line(
      html('span', 'name', 'Dominator tree'),
      'Total',
      'Share',
      'Objects',
      'Mapped',
      'Growth',
    );
    this.element = html('div', 'tree', html('div', 'row titles', ...titles), this.list);
    const withSelected = (/** @type {(branch: Branch) => void} */ act) => () =>
      this.#selected && act(this.#selected);
    onKeys(this.list, {
      ArrowUp: () => this.move(-1),
      ArrowDown: () => this.move(1),
      PageUp: () => this.move(-10),
      PageDown: () => this.move(10),
      Home: () => this.move(-Infinity),
      End: () => this.move(Infinity),
      ArrowLeft: withSelected((branch) =>
        this.#open.has(branch) ? this.#toggle(branch) : this.#moveTo(branch.above),
      ),
      ArrowRight: withSelected((branch) => (this.#open.has(branch) ? this.move(1) : this.#toggle(branch))),
      Enter: withSelected((branch) => this.#toggle(branch)),
    });
    this.list.addEventListener('scroll', () => this.#followScroll());
    onResize(this.list, () => this.#scrollToSelected());
  }

  /** @param {number[]} toggled as toggled() gave them @param {Branch[] | null} matches the only rows to list */
  reset(toggled, matches) {
    const isToggled = new Set(toggled);
    const isOpen = (/** @type {Branch} */ branch) => this.#startsOpen(branch) !== isToggled.has(branch.index);
    this.#open = new Set(matches ? [] : this.#branches.filter(isOpen));
    this.#found = matches && new Set();
    for (const match of matches ?? []) this.#reveal(match);
    this.#relist();
  }

  /** The indexes of the rows that are not open or folded as they were at first. */
  toggled() {
    const changed = this.#branches.filter((branch) => this.#open.has(branch) !== this.#startsOpen(branch));
    return changed.map(({ index }) => index);
  }

  /** @param {Branch | null} branch */
  select(branch) {
    this.#selected = branch;
    if (branch && !this.#listed.includes(branch)) {
      this.#reveal(branch);
      this.#relist();
    }
    this.#scrollToSelected();
    this.#mark();
  }

  /** @param {number} step */
  move(step) {
    const at = this.#listed.findIndex((branch) => branch === this.#selected);
    this.#moveTo(this.#listed[Math.max(0, Math.min(this.#listed.length - 1, at + step))]);
  }

  /** @param {Branch | null | undefined} branch */
  #moveTo(branch) {
    if (!branch) return;
    this.#on.choose(branch, 'move');
    this.#drawn.get(branch)?.scrollIntoView({ block: 'nearest' });
  }

  /** @param {Branch} branch */
  #startsOpen(branch) {
    return branch.below.length > 0 && branch.size >= this.#branches[0].size / 10;
  }

  /** @param {Branch} branch */
  #reveal(branch) {
    for (const above of lineage(branch)) {
      this.#found?.add(above);
      if (above !== branch) this.#open.add(above);
    }
  }

  /** @param {Branch} branch */
  #toggle(branch) {
    if (branch.below.length === 0) return;
    if (!this.#open.delete(branch)) {
      this.#open.add(branch);
      for (const child of branch.below) this.#found?.add(child);
    }
    this.#relist();
    this.#on.toggled();
  }

  #relist() {
    this.#listed = [];
    const add = (/** @type {Branch} */ branch) => {
      if (this.#found && !this.#found.has(branch)) return;
      this.#listed.push(branch);
      if (this.#open.has(branch)) branch.below.forEach(add);
    };
    add(this.#branches[0]);
    this.#drawAround(this.list.scrollTop / rowHeight);
  }

  /** @param {number} position */
  #drawAround(position) {
    const { length } = this.#listed;
    this.#firstDrawn = Math.max(0, Math.min(Math.floor(position - rowsDrawn / 3), length - rowsDrawn));
    const branches = this.#listed.slice(this.#firstDrawn, this.#firstDrawn + rowsDrawn);
    this.#drawn = new Map(branches.map((branch) => [branch, this.#row(branch)]));
    const sheet = html('div', { role: 'none' }, ...this.#drawn.values());
    sheet.style.height = `${length * rowHeight}px`;
    sheet.style.paddingTop = `${this.#firstDrawn * rowHeight}px`;
    const none = 'No row has that name, field or function. Rows such as “12 more” are not searched.';
    this.list.replaceChildren(length > 0 ? sheet : note(none));
    this.#mark();
  }

  #followScroll() {
    const first = Math.floor(this.list.scrollTop / rowHeight);
    const end = Math.min(first + this.list.clientHeight / rowHeight + 1, this.#listed.length);
    if (first < this.#firstDrawn || end > this.#firstDrawn + rowsDrawn) this.#drawAround(first);
  }

  /** The list may reach below the window, and then only its upper part counts. */
  #scrollToSelected() {
    const top = this.#listed.findIndex((branch) => branch === this.#selected) * rowHeight;
    if (top < 0) return;
    const inWindow = innerHeight - this.list.getBoundingClientRect().top;
    const height = Math.min(this.list.clientHeight, inWindow >= rowHeight ? inWindow : Infinity);
    this.list.scrollTop = Math.min(top, Math.max(this.list.scrollTop, top + rowHeight - height));
    this.#followScroll();
  }

  /** @param {Node} name @param {...(Node | string)} figures total, share, objects, mapped and growth */
  #line(name, ...figures) {
    const styles = [
      'figure',
      'figure minor',
      'figure minor',
      this.#showsMapped && 'figure',
      showsGrowth && 'figure',
    ];
    return [name, ...styles.map((style, index) => style && html('span', style, figures[index]))];
  }

  /** @param {Branch} branch */
  #row(branch) {
    const whole = this.#branches[0].size;
    const twisty = html('span', 'twisty');
    const times =
      branch.kind === 'objects' &&
      branch.own_count > 1 &&
      html('small', 'minor', `${commas(branch.own_count)} blocks`);
    const name = html(
      'span',
      { class: 'name', title: branch.name },
      twisty,
      html('span', branch.kind, branch.name),
      times,
    );
    name.style.setProperty('--depth', String(branch.depth));
    const row = html(
      'div',
      { class: 'row', id: `row-${branch.index}`, role: 'treeitem', 'aria-level': branch.depth + 1 },
      ...this.#line(
        name,
        bytes(branch.size),
        html('span', 'share', meter(branch.size, whole), percent(branch.size, whole)),
        commas(branch.count),
        branch.mapped > 0 ? bytes(branch.mapped) : '',
        growthLabel(growthOf(branch)),
      ),
    );
    if (branch.below.length > 0) row.ariaExpanded = String(this.#open.has(branch));
    row.addEventListener('click', (event) => {
      if (branch !== this.#selected) this.#on.choose(branch);
      if (event.target === twisty || event.detail === 2) this.#toggle(branch);
    });
    return row;
  }

  #mark() {
    for (const [branch, row] of this.#drawn) row.ariaSelected = String(branch === this.#selected);
    this.list.setAttribute('aria-activedescendant', this.#selected ? `row-${this.#selected.index}` : '');
  }
}
