// The flame graph: which calls allocated the memory that is still live.
import { browse } from './browsing.js';
import { contains, linked, report, showsGrowth } from './data.js';
import { figuresOf } from './details.js';
import { card, html, note } from './dom.js';
import { bytes, percent } from './format.js';
import { membersLink } from './server.js';

/** @import { ViewState } from './address.js' */
/** @import { Branch } from './data.js' */
/** @import { Content } from './dom.js' */

/** A function has one warm hue wherever it appears. @param {Branch} branch */
const functionHue = ({ name }) =>
  4 + [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 37, 0);

/** @param {Branch} branch @param {string} query */
const isMatchingCall = (branch, query) => branch.kind === 'function' && contains(branch.name, query);

/** Counts a match within a match once. @param {Branch} branch @param {string} query @returns {number} */
function matchedSize(branch, query) {
  if (isMatchingCall(branch, query)) return branch.size;
  return branch.below.reduce((sum, child) => sum + matchedSize(child, query), 0);
}

/**
 * @param {ViewState} state @param {Branch[]} branches
 * @param {{prefix: string, title: string, label: string, legend: string, figures: (branch: Branch) => Content[],
 *          grows: boolean}} parts
 */
export function flameCard(state, branches, { prefix, title, label, legend, figures, grows }) {
  const top = branches[0];
  const selection = html('div', 'selection');
  const matched = html('output', 'faint');
  const bound = branches.some((branch) => branch.kind === 'rest') ? 'At least ' : '';
  const { chart, tools } = browse(state, {
    branches,
    prefix,
    label,
    searchLabel: 'Search functions',
    hueOf: functionHue,
    grows,
    hasRows: false,
    initial: top,
    find: (query) =>
      branches
        .filter((branch) => branch.size > 0 && isMatchingCall(branch, query))
        .sort((a, b) => b.size - a.size),
    describe(branch, query) {
      const size = query ? matchedSize(top, query) : 0;
      matched.value = query && `${bound}${bytes(size)} (${percent(size, top.size)}) in matching calls`;
      selection.replaceChildren(
        branch
          ? html('div', {}, html('h3', {}, branch.name), ...figures(branch))
          : note('No function has that name.'),
      );
    },
  });
  const element = card(title, [matched, ...tools], selection, chart, note(legend));
  element.classList.add('flames');
  return element;
}

/** @param {ViewState} state */
export const allocationsView = (state) => [
  flameCard(state, linked(report.callers), {
    prefix: '',
    title: 'Who allocated the live heap',
    label: 'Allocation stacks',
    legend:
      'Callers lie above the functions they call. Allocators, the standard library and leaks are left out.',
    figures: (branch) => [figuresOf(branch, 'Allocated directly'), membersLink(`callers/${branch.index}`)],
    grows: showsGrowth,
  }),
];
