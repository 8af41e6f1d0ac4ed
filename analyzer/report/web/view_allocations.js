// The flame graph: which calls allocated the memory that is still live.
import { contains, linked, report, showsGrowth } from './data.js';
import { figuresOf } from './details.js';
import { card, html, note, searchBox } from './dom.js';
import { bytes, percent } from './format.js';
import { Icicle } from './icicle.js';

/** @import { Branch } from './data.js' */

/** A function has one warm hue wherever it appears. @param {Branch} branch */
const functionHue = ({ name }) =>
  4 + [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 37, 0);

/** Counts a match within a match once. @param {Branch} branch @param {string} query @returns {number} */
function matchedSize(branch, query) {
  if (branch.kind === 'function' && contains(branch.name, query)) return branch.size;
  return branch.below.reduce((sum, child) => sum + matchedSize(child, query), 0);
}

/**
 * @param {Branch[]} branches
 * @param {{title: string, label: string, legend: string, figures: (branch: Branch) => Node, grows: boolean}} parts
 */
export function flameCard(branches, { title, label, legend, figures, grows }) {
  const top = branches[0];
  const selection = html('div', 'selection');
  const describe = (/** @type {Branch} */ branch) =>
    selection.replaceChildren(html('h3', {}, branch.name), figures(branch));
  const chart = new Icicle(top, label, functionHue, describe, grows);
  const matched = html('output', 'faint');
  const bound = branches.some((branch) => branch.kind === 'rest') ? 'At least ' : '';
  const search = searchBox('Search functions', (query) => {
    const size = matchedSize(top, query);
    matched.value = query && `${bound}${bytes(size)} (${percent(size, top.size)}) in matching calls`;
    chart.highlight(query);
  });
  describe(top);
  const element = card(title, [matched, ...chart.tools(), search], selection, chart.element, note(legend));
  element.classList.add('flames');
  return element;
}

export const allocationsView = () => [
  flameCard(linked(report.callers), {
    title: 'Who allocated the live heap',
    label: 'Allocation stacks',
    legend:
      'Callers lie above the functions they call. Allocators, the standard library and leaks are left out.',
    figures: (branch) => figuresOf(branch, 'Allocated directly'),
    grows: showsGrowth,
  }),
];
