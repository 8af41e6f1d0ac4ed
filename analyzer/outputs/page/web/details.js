// What is known of one branch: its figures, its path from the roots and its allocation stacks.
import { growthOf, heaviestBelow, report, showsGrowth } from './data.js';
import { growthLabel, html, note } from './dom.js';
import { bytes, commas, counted, percent } from './format.js';
import { pathSection, rootsSection } from './holding.js';
import { membersLink } from './server.js';
import { stackSections } from './stacks.js';

/** @import { Branch } from './data.js' */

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

/** A root has no path of its own, so it shows one into its largest or fastest growing part. @param {Branch} root */
function pathBelow(root) {
  const grew = showsGrowth && growthOf(root) > 0;
  const weight = grew ? growthOf : (/** @type {Branch} */ branch) => branch.size + branch.mapped;
  let part = heaviestBelow(root, weight);
  if (part.kind === 'field') part = heaviestBelow(part, weight);
  return part === root ? [] : pathSection(part.path, `An object of its ${grew ? 'growing' : 'largest'} part`);
}

/** @param {Branch} branch */
function wayTo(branch) {
  switch (branch.kind) {
    case 'holder':
      return [
        note('A holder: the root, or set of roots, that reaches these objects.'),
        ...rootsSection(branch),
        ...pathBelow(branch),
      ];
    case 'field':
      return [note('A field of a root.'), ...pathBelow(branch)];
    default:
      return pathSection(
        branch.path,
        branch.own_count > 1 ? `Of ${commas(branch.own_count)} blocks, the one that retains most` : '',
      );
  }
}

/** @param {Branch} branch */
export const detailsOf = (branch) => [
  figuresOf(branch, 'Its own'),
  branch.count + branch.mapped > 0 && membersLink(`dominators/${branch.index}`),
  ...wayTo(branch),
  ...stackSections(branch),
];
