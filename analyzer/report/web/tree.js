// The dominator tree as rows that expand.
import { contains, growthOf, lineage, showsGrowth } from './data.js';
import { html, meter, note, onKeys, scrollWithin } from './dom.js';
import { bytes, commas, percent, signedBytes } from './format.js';

/** @import { Branch } from './data.js' */

/** @param {number} change */
export const growthLabel = (change) =>
  html('span', change > 0 ? 'grew' : change < 0 ? 'shrank' : 'faint', signedBytes(change));

export class Tree {
  /** The visible rows, in order. @type {Map<Branch, HTMLElement>} */
  #rows = new Map();
  /** @type {Set<Branch>} */
  #open = new Set();
  /** While searching: the matches, and the branches above them. @type {Set<Branch> | null} */
  #found = null;
  #list = html('div', { class: 'rows', role: 'tree', tabindex: 0, 'aria-label': 'Dominator tree' });
  #branches;
  #selected;
  #showsMapped;
  #onSelect;

  /** @param {Branch[]} branches @param {(branch: Branch) => void} onSelect */
  constructor(branches, onSelect) {
    const top = branches[0];
    this.#branches = branches;
    this.#selected = top;
    this.#onSelect = onSelect;
    this.#showsMapped = top.mapped > top.size / 20;
    const titles = this.#line(
      html('span', 'name', 'Dominator tree'),
      'Total',
      'Share',
      'Objects',
      'Mapped',
      'Growth',
    );
    this.element = html('div', 'tree', html('div', 'row titles', ...titles), this.#list);
    onKeys(this.#list, {
      ArrowUp: () => this.#move(-1),
      ArrowDown: () => this.#move(1),
      PageUp: () => this.#move(-10),
      PageDown: () => this.#move(10),
      Home: () => this.#move(-Infinity),
      End: () => this.#move(Infinity),
      ArrowLeft: () =>
        this.#open.has(this.#selected) ? this.#toggle(this.#selected) : this.#choose(this.#selected.above),
      ArrowRight: () => (this.#open.has(this.#selected) ? this.#move(1) : this.#toggle(this.#selected)),
      Enter: () => this.#toggle(this.#selected),
    });
    for (const branch of branches) {
      if (branch.below.length > 0 && branch.size >= top.size / 10) this.#open.add(branch);
    }
    this.#draw();
  }

  /** @param {Branch} branch */
  select(branch) {
    this.#selected = branch;
    if (!this.#rows.has(branch)) {
      this.#reveal(branch);
      this.#draw();
    }
    this.#mark();
  }

  /** Shows only the branches whose names hold `query`, and selects the largest. @param {string} query */
  filter(query) {
    this.#found = query ? new Set() : null;
    const matches = query
      ? this.#branches.filter((branch) => contains(branch.name, query))
      : [this.#selected];
    for (const branch of matches) this.#reveal(branch);
    this.#draw();
    this.#choose(matches.sort((a, b) => b.size - a.size)[0]);
  }

  /** @param {Branch} branch */
  #reveal(branch) {
    for (const above of lineage(branch)) {
      this.#found?.add(above);
      if (above !== branch) this.#open.add(above);
    }
  }

  /** @param {Branch | null | undefined} branch */
  #choose(branch) {
    if (!branch) return;
    this.select(branch);
    this.#onSelect(branch);
  }

  /** @param {number} step */
  #move(step) {
    const visible = [...this.#rows.keys()];
    this.#choose(visible[Math.max(0, Math.min(visible.length - 1, visible.indexOf(this.#selected) + step))]);
  }

  /** @param {Branch} branch */
  #toggle(branch) {
    if (branch.below.length === 0) return;
    if (!this.#open.delete(branch)) {
      this.#open.add(branch);
      for (const child of branch.below) this.#found?.add(child);
    }
    this.#draw();
  }

  #draw() {
    this.#rows.clear();
    const add = (/** @type {Branch} */ branch) => {
      if (this.#found && !this.#found.has(branch)) return;
      this.#rows.set(branch, this.#row(branch));
      if (this.#open.has(branch)) branch.below.forEach(add);
    };
    add(this.#branches[0]);
    this.#list.replaceChildren(...this.#rows.values());
    if (this.#rows.size === 0)
      this.#list.append(note('No row has that name. Small branches are folded, and have none.'));
    this.#mark();
  }

  /** @param {Node} name @param {...(Node | string)} figures total, share, objects, mapped and growth */
  #line(name, ...figures) {
    const isShown = [true, true, true, this.#showsMapped, showsGrowth];
    return [name, ...figures.filter((_, i) => isShown[i]).map((figure) => html('span', 'figure', figure))];
  }

  /** @param {Branch} branch */
  #row(branch) {
    const whole = this.#branches[0].size;
    const twisty = html('span', 'twisty');
    const times =
      branch.kind === 'objects' &&
      branch.own_count > 1 &&
      html('small', {}, `${commas(branch.own_count)} blocks`);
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
      this.#choose(branch);
      if (event.target === twisty || event.detail === 2) this.#toggle(branch);
    });
    return row;
  }

  #mark() {
    for (const [branch, row] of this.#rows) row.ariaSelected = String(branch === this.#selected);
    const row = this.#rows.get(this.#selected);
    this.#list.setAttribute('aria-activedescendant', row?.id ?? '');
    if (row) scrollWithin(this.#list, row);
  }
}
