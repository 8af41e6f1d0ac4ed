// One object or root, as in `mi show`. Each object that it names leads on to that one.
import { addressOf } from './address.js';
import { dominatorTree, latest } from './data.js';
import { html, link, note } from './dom.js';
import { bytes, commas, counted, duration } from './format.js';
import { placeLink, stepList } from './holding.js';
import { frameText, stackList } from './stacks.js';

/** @import { ViewState } from './address.js' */
/** @import { Content } from './dom.js' */
/** @import { ObjectFacts, Reach, Reference } from './server.js' */

const mostReferences = 1000; // as the server has it

/** @param {[name: string, value: Content][]} facts those without a value are left out */
export const factList = (facts) =>
  html(
    'dl',
    'facts',
    ...facts.flatMap(([name, value]) => (value ? [html('dt', {}, name), html('dd', {}, value)] : [])),
  );

/** @param {number} size @param {number} count @param {number} mapped */
export const amountText = (size, count, mapped) =>
  `${bytes(size)} in ${counted(count, 'object')}${mapped > 0 ? `, and ${bytes(mapped)} of mappings` : ''}`;

/** What `mi size` says. @param {Reach} reach @returns {[string, Content][]} */
export function reachFacts(reach) {
  const unnamed = reach.other_root_count - reach.other_roots.length;
  const keepers = [...reach.other_roots, ...(unnamed > 0 ? [counted(unnamed, 'more root')] : [])];
  const retained = amountText(reach.retained, reach.retained_count, reach.retained_mapped);
  const perhaps = reach.perhaps_retained;
  return [
    ['Retains', html('strong', { title: `${commas(reach.retained)} bytes` }, retained)],
    ['May also free', perhaps.size > 0 && amountText(perhaps.size, perhaps.count, 0)],
    ['Reaches', amountText(reach.deep, reach.deep_count, reach.deep_mapped)],
    ['Shares with', reach.deep > reach.retained && (keepers.join(', ') || 'other leaked objects')],
    ['Borrowed by', reach.stack_borrows.map(({ thread, via }) => `${thread} [${via}]`).join(', ')],
  ];
}

/** @param {ObjectFacts} object */
function holderText({ leaked, doubted, holder }) {
  if (leaked)
    return latest.leaks_certain ? 'No root: it is leaked.' : 'No root that was seen: it may be leaked.';
  return doubted ? `${holder}, but only through a doubtful reference: it may be leaked.` : holder;
}

/** @param {ObjectFacts & Reach} object */
function objectFacts(object) {
  const { kind, size, elements, age, row } = object;
  const resident = kind === 'mapping' ? `, of which ${bytes(object.resident ?? 0)} resident` : '';
  const weak = object.weakly_shared_by > 0 ? ` and ${counted(object.weakly_shared_by, 'weak one')}` : '';
  return factList([
    ['Size', kind !== 'root' && counted(size, 'byte') + resident],
    [
      'Used',
      elements !== undefined &&
        `${counted(object.used, 'byte')}: ${commas(elements)} × ${object.element_type}`,
    ],
    ['Kind', object.declared_kind && object.declared_kind + (object.tier ? `, on tier ${object.tier}` : '')],
    ['Shared by', (object.shared_by > 0 || weak) && counted(object.shared_by, 'shared pointer') + weak],
    ['Age', age && [...new Set([age.least, age.most].map(duration))].join(' to ')],
    ...reachFacts(object),
    ['Held by', holderText(object)],
    ['In the tree', typeof row === 'number' && placeLink(dominatorTree()[row])],
  ]);
}

/** With their values, if the snapshot has the program's data. @param {ObjectFacts} object */
function fieldSection({ values = [], fields = [] }) {
  const withValues = values.map(({ name, value, depth }) => {
    const item = html('li', {}, name && html('span', 'via', name), html('span', 'value', value));
    item.style.setProperty('--depth', String(depth));
    return item;
  });
  const withTypes = fields.map(({ offset, name, type }) =>
    html('li', {}, html('span', 'via', name), type, html('small', {}, `at byte ${offset}`)),
  );
  const items = values.length > 0 ? withValues : withTypes;
  return items.length > 0 ? [html('h4', {}, 'Fields'), html('ol', 'fields', ...items)] : [];
}

/** @param {Reference} reference */
const remarksOn = ({ length, into, ignored_as, strength, reason }) =>
  [
    length !== undefined && `length ${commas(length)}`,
    into > 0 && `to byte ${into}`,
    strength && `${strength}: ${reason}`,
    ignored_as && `not counted: ${ignored_as}`,
  ].filter(Boolean);

/** @param {ObjectFacts & Reach} object @param {ViewState} state */
export function objectDetails(object, state) {
  const linkTo = (/** @type {{node?: number | null, name: string}} */ { node, name }) =>
    typeof node === 'number' ? link(state.address({ object: node, limit: '' }), name) : name;
  const addressTag = (/** @type {{address?: string}} */ { address }) => address && html('small', {}, address);
  const viaTag = (/** @type {{via?: string}} */ { via }) => via && html('span', 'via', via);

  /** @param {string} title @param {{count: number, rows: Reference[]}} references @param {boolean} areOutgoing */
  function referenceSection(title, { count, rows }, areOutgoing) {
    const items = rows.map((reference) => {
      const owns = areOutgoing && !reference.ignored_as;
      const remarks = [...(owns ? [`retains ${bytes(reference.retained)}`] : []), ...remarksOn(reference)];
      const ends = areOutgoing
        ? [viaTag(reference), linkTo(reference)]
        : [linkTo(reference), ' ', viaTag(reference)];
      return html('li', {}, ...ends, addressTag(reference), note(remarks.join('; ')));
    });
    const more = `and ${commas(count - rows.length)} more`;
    const limit = Math.min(rows.length * 10, mostReferences);
    return [
      html('h4', {}, `${title}: ${commas(count)}`),
      html('ol', areOutgoing ? 'references outgoing' : 'references incoming', ...items),
      count > rows.length &&
        note(limit > rows.length ? link(state.address({ object: object.node, limit }), more) : more),
    ];
  }

  const { dominator, dominated, stack } = object;
  const dominatedItems = dominated.rows.map((member) =>
    html(
      'li',
      {},
      viaTag(member),
      linkTo(member),
      addressTag(member),
      html('small', {}, bytes(member.retained)),
    ),
  );
  const ownFrames = stack.filter(({ plumbing }) => !plumbing);
  return [
    html('h3', {}, object.name, html('small', {}, object.address ?? 'root')),
    objectFacts(object),
    ...fieldSection(object),
    ...(object.path.length > 1
      ? [
          html('h4', {}, object.leaked ? 'Path from the head of its island' : 'Path from the roots'),
          ...stepList(object.path, linkTo),
        ]
      : []),
    dominator && note('Every path to it passes through ', linkTo(dominator), addressTag(dominator)),
    ...(object.kind === 'root' ? [] : referenceSection('References in', object.incoming, false)),
    ...referenceSection('References out', object.outgoing, true),
    dominated.count > 0 && html('h4', {}, `Retained directly: ${commas(dominated.count)}`),
    html('ol', 'references dominated', ...dominatedItems),
    dominated.count > dominated.rows.length &&
      note(
        link(addressOf('objects', { set: `below/${object.node}` }), `List all ${commas(dominated.count)}`),
      ),
    ...(latest.has_stacks && stack.length > 0
      ? [
          html('h4', {}, 'Allocation stack'),
          stackList((ownFrames.length > 0 ? ownFrames : stack).map(frameText)),
        ]
      : []),
  ];
}
