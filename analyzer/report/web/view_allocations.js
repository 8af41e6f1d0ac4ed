// The flame graph: which calls allocated the memory that is still live.
import { contains, linked, report } from './data.js';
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

export function allocationsView() {
  const branches = linked(report.callers);
  const top = branches[0];
  const selection = html('div', 'selection');
  const describe = (/** @type {Branch} */ branch) =>
    selection.replaceChildren(html('h3', {}, branch.name), figuresOf(branch, 'Allocated directly'));
  const chart = new Icicle(top, 'Allocation stacks', functionHue, describe);
  const matched = html('output', 'faint');
  const bound = branches.some((branch) => branch.kind === 'rest') ? 'At least ' : '';
  const search = searchBox('Search functions', (query) => {
    const size = matchedSize(top, query);
    matched.value = query && `${bound}${bytes(size)} (${percent(size, top.size)}) in matching calls`;
    chart.highlight(query);
  });
  describe(top);
  const legend = note(
    'Callers lie above the functions they call. Allocators, the standard library and leaks are left out.',
  );
  const element = card(
    'Who allocated the live heap',
    [matched, ...chart.tools(), search],
    selection,
    chart.element,
    legend,
  );
  element.classList.add('flames');
  return [element];
}
