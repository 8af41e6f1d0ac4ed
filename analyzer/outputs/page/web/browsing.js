// Keeps a tree's chart, rows, details and search box in step with each other and with the address.
//
// The address has the selected `row`, the `zoom`, the rows that were `toggled`, and the search `q`. A search
// selects its best match without saving that, so clearing it brings the earlier view back. What the user does
// during a search is saved, and `picked` then says that it goes before the best match.
import { searchBox } from './dom.js';
import { Icicle } from './icicle.js';
import { Tree } from './tree.js';

/** @import { ViewState } from './address.js' */
/** @import { Branch } from './data.js' */

/**
 * @typedef {object} Browsed
 * @property {Branch[]} branches
 * @property {string} prefix of its settings, where a view has two trees
 * @property {string} label of the chart
 * @property {string} searchLabel
 * @property {(branch: Branch) => number} hueOf
 * @property {boolean} grows whether its branches have a size in each snapshot
 * @property {boolean} hasRows besides the chart
 * @property {Branch} initial the selection
 * @property {(query: string) => Branch[]} find the best first
 * @property {(branch: Branch | null, query: string) => void} describe
 */

/** @param {ViewState} state @param {Browsed} browsed */
export function browse(state, browsed) {
  const { branches, prefix } = browsed;
  const [row, zoom, toggled, q, picked] = ['row', 'zoom', 'toggled', 'q', 'picked'].map(
    (name) => prefix + name,
  );
  /** @type {Branch | null} */
  let selected = null;
  /** @type {Branch[]} */
  let matches = [];

  /** @param {Branch | null} branch */
  function show(branch) {
    selected = branch;
    chart.select(branch);
    tree?.select(branch);
    browsed.describe(branch, state.text(q));
  }

  function save(gesture = '') {
    const ofSearch = state.text(q)
      ? { [picked]: selected ? 1 : '' }
      : { [toggled]: tree?.toggled().join('.') };
    state.change(
      { ...(selected && { [row]: selected.index }), [zoom]: chart.zoomed.index, ...ofSearch },
      gesture,
    );
  }

  /** @param {Branch} branch */
  function choose(branch, gesture = '') {
    show(branch);
    save(gesture);
  }

  function restore() {
    const query = state.text(q);
    const zoomed = state.itemOf(zoom, branches);
    matches = query ? browsed.find(query) : [];
    tree?.reset(state.text(toggled).split('.').filter(Boolean).map(Number), query ? matches : null);
    chart.highlight(query ? new Set(matches) : null);
    chart.zoom(zoomed ?? branches[0]);
    if (query && !state.text(picked)) {
      if (matches.length > 0) chart.makeReadable(matches[0]);
      show(matches[0] ?? null);
    } else {
      show(state.itemOf(row, branches) ?? browsed.initial);
      if (zoomed) chart.zoom(zoomed);
    }
  }

  const chart = new Icicle(branches[0], browsed, { choose, zoomed: save });
  const tree = browsed.hasRows ? new Tree(branches, { choose, toggled: () => save('toggle') }) : null;
  const results = tree?.list ?? chart.element;
  results.classList.add('main');
  const search = searchBox(browsed.searchLabel, state.text(q), {
    search(query) {
      state.change({ [q]: query, [picked]: '' }, 'search');
      restore();
    },
    step(by) {
      if (matches.length === 0) return state.text(q) || (tree ?? chart).move(by);
      const next = matches.at((matches.findIndex((match) => match === selected) + by) % matches.length);
      if (!next) return;
      chart.makeReadable(next);
      choose(next, 'move');
    },
    leave: () => results.focus(),
  });
  restore();
  const colours = `${prefix}colours`;
  const tools = chart.tools(state.text(colours) === 'name', (byName) =>
    state.change({ [colours]: byName ? 'name' : '' }),
  );
  return { chart: chart.element, rows: tree?.element, tools: [...tools, search] };
}
