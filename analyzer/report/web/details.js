// What is known of one branch: its figures, its path from the roots and its allocation stacks.
import { growthOf, report, showsGrowth } from './data.js';
import { html, note } from './dom.js';
import { bytes, commas, counted, percent } from './format.js';
import { growthLabel } from './tree.js';

/** @import { Branch, Step } from './data.js' */

/** One sentence of figures. @param {Branch} branch @param {string} own what its own objects are called */
export function figuresOf(branch, own) {
  const share = percent(branch.size, report.summary.live.size);
  const hasOwn = branch.own_count > 0 && branch.own_count < branch.count;
  return html(
    'p',
    'figures',
    html('strong', {}, bytes(branch.size)),
    ` in ${counted(branch.count, 'object')}, ${share} of the live heap. `,
    hasOwn && `${own}: ${bytes(branch.own_size)} in ${counted(branch.own_count, 'object')}. `,
    branch.mapped > 0 && `Mapped: ${bytes(branch.mapped)}. `,
    showsGrowth && html('span', {}, 'Growth: ', growthLabel(growthOf(branch)), '.'),
  );
}

/** Innermost first. The outer frames start out hidden. @param {string[]} frames */
export function stackList(frames) {
  const shown = frames.length > 5 ? 4 : 5;
  const list = (/** @type {string[]} */ part) =>
    html('ol', {}, ...part.map((frame) => html('li', {}, frame)));
  const outer = frames.slice(shown);
  const more = outer.length > 0 && html('details', {}, html('summary', {}, 'outer frames'), list(outer));
  return html('div', 'stack', list(frames.slice(0, shown)), more);
}

/** @param {number | null} call */
function framesFrom(call) {
  const frames = [];
  for (; call !== null; call = report.calls[call][0]) frames.push(report.frames[report.calls[call][1]]);
  return frames;
}

/** Such as "g_cache[…].html", if every step is one named field. @param {Step[]} path */
function expressionOf([root, ...steps]) {
  if (!steps.every((step) => step.field && step.count === 1)) return '';
  return steps.reduce(
    (text, { via }) => text + (via === '' || via.startsWith('[') ? via : `.${via}`),
    root.name,
  );
}

/** @param {Branch} branch */
function pathSection(branch) {
  const path = branch.path ?? [];
  if (branch.kind === 'holder')
    return [note('A holder: the root, or set of roots, that reaches these objects.')];
  if (branch.kind === 'field') return [note('A field of a root.')];
  if (path.length === 0) return [];
  const expression = expressionOf(path);
  const steps = path.map(({ name, via, count }) =>
    html(
      'li',
      {},
      via && html('span', 'via', via),
      name,
      count > 1 && html('small', {}, `a chain of ${commas(count)}`),
    ),
  );
  const which = branch.own_count > 1 ? `Of ${commas(branch.own_count)} blocks, this one retains most. ` : '';
  return [
    html('h4', {}, 'Path from the roots'),
    expression && html('p', 'expression', expression),
    html('ol', 'path', ...steps),
    note(`${which}It is at ${path[path.length - 1].address}.`),
  ];
}

/** @param {Branch} branch */
function stackSection(branch) {
  const stacks = branch.stacks ?? [];
  if (stacks.length === 0) return [];
  const size = stacks.reduce((left, stack) => left - stack.size, branch.size);
  const count = stacks.reduce((left, stack) => left - stack.count, branch.count);
  return [
    html('h4', {}, branch.below.length > 0 ? 'Allocation stacks, with the rows below' : 'Allocation stacks'),
    ...stacks.flatMap((stack) => [
      html('p', 'amount', html('strong', {}, bytes(stack.size)), ` in ${counted(stack.count, 'object')}`),
      stackList(framesFrom(stack.call)),
    ]),
    count > 0 && note(`Other stacks: ${bytes(size)} in ${counted(count, 'object')}.`),
  ];
}

/** @param {Branch} branch */
export const detailsOf = (branch) =>
  html(
    'div',
    {},
    html('h3', {}, branch.name),
    figuresOf(branch, 'Its own'),
    ...pathSection(branch),
    ...stackSection(branch),
  );
