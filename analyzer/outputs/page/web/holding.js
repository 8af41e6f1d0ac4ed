// Who holds some objects: their places in the dominator tree, a path from the roots, and a holder's roots.
import { addressOf } from './address.js';
import { dominatorTree, lineage, report, stepsOf } from './data.js';
import { firstAndMore, html, link, note } from './dom.js';
import { bytes, commas, counted } from './format.js';
import { membersLink, objectLink } from './server.js';

/** @import { Branch, Held, Path, Places, Roots, Step } from './data.js' */
/** @import { Content } from './dom.js' */

/** Such as "g_cache[…].html", if every step is one named field. @param {Step[]} path */
export function expressionOf([start, ...rest]) {
  const local = /^local (.+)/.exec(rest[0]?.via ?? '')?.[1];
  const [root, steps] = local && rest[0].count === 1 ? [local, rest.slice(1)] : [start.name, rest];
  if (!steps.every((step) => step.field && step.count === 1)) return '';
  return steps.reduce((text, { via }) => text + (via === '' || via.startsWith('[') ? via : `.${via}`), root);
}

/** With "[]" in place of each key, index and "[…]". @param {string} path */
export const withoutKeys = (path) => path.replace(/\[(?:"(?:\\.|[^"\\])*"|'.'|[^\]"])*\]/g, '[]');

/** @param {Step[]} steps @param {(step: Step) => Content} nameOf */
export function stepList(steps, nameOf = (step) => step.name) {
  const expression = expressionOf(steps);
  const items = steps.map((step) =>
    html(
      'li',
      {},
      step.via && html('span', 'via', step.via),
      nameOf(step),
      step.count > 1 && html('small', {}, `a chain of ${commas(step.count)}`),
    ),
  );
  return [expression && html('p', 'expression', expression), html('ol', 'path', ...items)];
}

/** @param {Path | undefined} path @param {string} which it leads to, if there are several */
export const pathSection = (path, which) =>
  path
    ? [
        html('h4', {}, 'Path from the roots'),
        ...stepList(stepsOf(path)),
        note(`${which || 'It'} is at `, objectLink(path.address, `node/${path.node}`), '.'),
      ]
    : [];

/** A link to the row, named by its holder and the last rows that lead to it. @param {Branch} branch */
export function placeLink(branch) {
  const names = lineage(branch)
    .slice(1)
    .map(({ name }) => name);
  if (names.length > 4) names.splice(1, names.length - 3, '…');
  return link(addressOf('overview', { row: branch.index }), names.join(' → '));
}

/** @param {string} title @param {[figures: Node, branch: Branch][]} places @param {number} count of all */
export const placeList = (title, places, count) => [
  count > 0 && html('h4', {}, title),
  html('ol', 'places', ...places.map(([figures, branch]) => html('li', {}, figures, placeLink(branch)))),
  count > places.length && note(`And ${counted(count - places.length, 'more place')}.`),
];

/** @param {Places} places */
export const placesSection = ({ rows, row_count }) =>
  placeList(
    'Held in',
    rows.map(([row, count, size]) => [
      html('span', {}, count > 0 ? `${bytes(size)} in ${counted(count, 'object')}` : 'mapped'),
      dominatorTree()[row],
    ]),
    row_count,
  );

/** @param {Roots} holder */
export function rootsSection({ roots = [], root_count = 0 }) {
  if (root_count < 2) return [];
  return [
    html('h4', {}, `Held jointly by ${commas(root_count)} roots`),
    firstAndMore(
      roots.map((root) => report.texts[root]),
      root_count,
    ),
    roots.length < root_count && note(`This page has ${commas(roots.length)}; mi top --roots lists all.`),
  ];
}

/** @param {Held & Roots} row @param {string} set */
export function holdingOf(row, set) {
  if (!row.places) return [note('This row has no live objects of its own.')];
  const isOne = row.places.row_count === 1 && row.places.rows[0][1] === 1;
  return [
    ...rootsSection(row),
    ...placesSection(row.places),
    ...pathSection(row.path, isOne ? '' : 'The one that retains most'),
    membersLink(set),
  ];
}
