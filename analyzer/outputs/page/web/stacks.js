// Allocation stacks, innermost frame first.
import { report, showsGrowth } from './data.js';
import { growthLabel, html, note } from './dom.js';
import { bytes, counted } from './format.js';

/** @import { Branch, Frame, RowStack } from './data.js' */

/** @param {Frame} frame */
export const frameText = (frame) => frame.function + (frame.location ? ` (${frame.location})` : '');

/**
 * The outer frames start out hidden, except for those at which it parts from one of the `others`.
 * @param {string[]} frames @param {string[][]} others on the same screen
 */
export function stackList(frames, others = []) {
  const usual = frames.length > 5 ? 4 : 5;
  const partings = others.map((other) => frames.findIndex((frame, index) => frame !== other[index]));
  const stack = html('div', 'stack');
  for (let start = 0, end = 1; start < frames.length; start = end++) {
    const isShown = (/** @type {number} */ index) => index < usual || partings.includes(index);
    while (end < frames.length && isShown(end) === isShown(start)) end++;
    const items = frames
      .slice(start, end)
      .map((frame, index) => html('li', partings.includes(start + index) ? 'parting' : '', frame));
    const list = html('ol', {}, ...items);
    const summary = html('summary', {}, counted(items.length, end < frames.length ? 'frame' : 'outer frame'));
    stack.append(isShown(start) ? list : html('details', {}, summary, list));
  }
  return stack;
}

/** @param {number | null} call */
function framesFrom(call) {
  const frames = [];
  for (; call !== null; call = report.calls[call][0]) frames.push(report.frames[report.calls[call][1]]);
  return frames;
}

/** Those that grew come first. @param {Branch} branch */
export function stackSections(branch) {
  const growth = (/** @type {RowStack} */ stack) => (showsGrowth ? (stack.growth ?? 0) : 0);
  const stacks = (branch.stacks ?? []).map((stack) => ({ ...stack, frames: framesFrom(stack.call) }));
  const all = stacks.map(({ frames }) => frames);
  const section = (/** @type {string} */ title, /** @type {typeof stacks} */ listed) => [
    listed.length > 0 && html('h4', {}, title + (branch.below.length > 0 ? ', with the rows below' : '')),
    ...listed.flatMap((stack) => [
      html(
        'p',
        'amount',
        growth(stack) !== 0 && html('span', {}, growthLabel(growth(stack)), ', to '),
        html('strong', {}, bytes(stack.size)),
        ` in ${counted(stack.count, 'object')}`,
      ),
      stackList(stack.frames, all),
    ]),
  ];
  const grown = stacks.filter((stack) => growth(stack) > 0).sort((a, b) => growth(b) - growth(a));
  const others = stacks.filter((stack) => growth(stack) <= 0).sort((a, b) => b.size - a.size);
  const size = stacks.reduce((left, stack) => left - stack.size, branch.size);
  const count = stacks.reduce((left, stack) => left - stack.count, branch.count);
  return [
    ...section('Stacks that grew', grown),
    ...section(grown.length > 0 ? 'Stacks that did not grow' : 'Allocation stacks', others),
    stacks.length > 0 && count > 0 && note(`Other stacks: ${bytes(size)} in ${counted(count, 'object')}.`),
  ];
}
