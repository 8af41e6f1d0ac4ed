// Sizes over the series of snapshots.
import { addressOf } from './address.js';
import { dominatorTree, growthOf, latest, linked, report } from './data.js';
import { detailsOf } from './details.js';
import { card, growthLabel, html, link, note, svg } from './dom.js';
import { bytes, duration, timestamp } from './format.js';
import { pathSection, placeList } from './holding.js';
import { membersLink } from './server.js';
import { sizeChart } from './size_chart.js';
import { stackSections } from './stacks.js';
import { bytesColumn } from './table.js';
import { tableOf, tablesCard } from './tables_card.js';

/** @import { ViewState } from './address.js' */
/** @import { Branch, Row } from './data.js' */
/** @import { Content } from './dom.js' */

const isOneRun = () => report.snapshots.every(({ run, pid }) => run === latest.run && pid === latest.pid);

/** Whether the snapshots can lie on an axis of time. */
const isTimeline = () =>
  isOneRun() && report.snapshots.every(({ time }, i, all) => i === 0 || time > all[i - 1].time);

/** Each snapshot's place along the axis, from 0 to 1. */
function axisPlaces() {
  const all = report.snapshots;
  if (!isTimeline()) return all.map((_, index) => index / (all.length - 1));
  return all.map(({ time }) => (time - all[0].time) / (latest.time - all[0].time));
}

function timeChart() {
  const { snapshots } = report;
  const most = Math.max(...snapshots.flatMap(({ resident, live, leaked }) => [resident, live, leaked]));
  const { chart, x, y, label } = sizeChart(most, 'Memory by snapshot');
  const places = axisPlaces();
  const xs = places.map(x);
  let labelled = -Infinity;
  const byTime = isTimeline();
  for (const [index, place] of places.entries()) {
    if (xs[index] - labelled < 70) continue;
    labelled = xs[index];
    label(place, byTime ? duration(snapshots[index].time - snapshots[0].time) : `file ${index + 1}`);
  }
  for (const part of /** @type {const} */ (['resident', 'live', 'leaked'])) {
    const points = snapshots.map((snapshot, index) => `${xs[index]},${y(snapshot[part])}`).join(' ');
    const dots = snapshots.map((snapshot, index) => {
      const title = svg(
        'title',
        {},
        `${snapshot.file}, ${timestamp(snapshot.time)}: ${bytes(snapshot[part])} ${part}`,
      );
      return svg('circle', { cx: xs[index], cy: y(snapshot[part]), r: 4 }, title);
    });
    chart.append(svg('g', part, svg('polyline', { points }), ...dots));
  }
  return chart;
}

/** From zero to the row's own peak. @param {number[]} history @param {number[]} places */
function sparkline(history, places) {
  const most = Math.max(1, ...history);
  const points = history
    .map((size, index) => `${2 + 116 * places[index]},${17 - (15 * size) / most}`)
    .join(' ');
  return svg('svg', { class: 'sparkline', width: 120, height: 19 }, svg('polyline', { points }));
}

/** @param {Branch} holder */
const holderGrowth = (holder) => [
  ...detailsOf(holder),
  html('p', {}, link(addressOf('overview', { row: holder.index }), 'Show it in the dominator tree')),
];

/** The rows of the dominator tree that have objects of this type, by how much those changed. @param {Branch} type */
function typeGrowth({ name, kind }) {
  if (kind === 'rest') return [note('This row adds up the smaller types.')];
  const ownGrowth = (/** @type {Branch} */ branch) =>
    branch.below.reduce((left, child) => left - growthOf(child), growthOf(branch));
  const places = dominatorTree()
    .filter(
      (branch) => branch.kind === 'objects' && (branch.name === name || branch.name.endsWith(`: ${name}`)),
    )
    .sort((a, b) => Math.abs(ownGrowth(b)) - Math.abs(ownGrowth(a)) || b.own_size - a.own_size);
  const ranked = report.types.rows.findIndex((row) => row.name === name);
  const figures = (/** @type {Branch} */ branch) =>
    html('span', {}, growthLabel(ownGrowth(branch)), `, to ${bytes(branch.own_size)}`);
  if (places.length === 0)
    return [
      note('Its objects are in rows of the tree such as “12 more”.'),
      ranked >= 0 && membersLink(`types/${ranked}`),
    ];
  return [
    ...placeList(
      'Held in',
      places.slice(0, 4).map((branch) => [figures(branch), branch]),
      places.length,
    ),
    ...pathSection(places[0].path, 'An object in the first of these places'),
    ...stackSections(places[0]),
    ranked >= 0 && membersLink(`types/${ranked}`),
  ];
}

/**
 * The tree's first level, largest growth first.
 * @param {Branch[]} tree @param {string} title @param {(row: Branch) => Content[]} opened
 */
function growthTable(tree, title, opened) {
  const rows = [...tree[0].below].sort((a, b) => growthOf(b) - growthOf(a));
  const places = axisPlaces();
  const rises = (/** @type {Row} */ { history }) =>
    history.filter((size, i) => i > 0 && size > history[i - 1]).length;
  return tableOf(
    { rows, row_count: rows.length },
    [
      { title, value: (row) => row.name, style: 'code' },
      { title: 'Trend', value: rises, show: (row) => sparkline(row.history, places), style: 'narrow' },
      bytesColumn('First', (row) => row.history[0]),
      bytesColumn('Last', (row) => row.size),
      { title: 'Growth', value: growthOf, show: (row) => growthLabel(growthOf(row)), style: 'figure' },
    ],
    opened,
  );
}

/** @param {ViewState} state */
export function growthView(state) {
  const leaked = report.snapshots.every((snapshot) => snapshot.leaks_certain) ? 'leaked' : 'possibly leaked';
  const legend = /** @type {const} */ ([
    ['resident', 'resident'],
    ['live', 'live heap'],
    ['leaked', leaked],
  ]).map(([part, name]) =>
    html('span', 'legend', html('i', part), name, growthLabel(latest[part] - report.snapshots[0][part])),
  );
  const tables = {
    Holders: growthTable(dominatorTree(), 'Holder', holderGrowth),
    Types: growthTable(linked(report.kinds), 'Type', typeGrowth),
  };
  const order = isOneRun()
    ? 'The snapshots are not in order of time.'
    : 'The snapshots come from different runs.';
  return [
    card(
      'Memory over time',
      legend,
      timeChart(),
      !isTimeline() && note(`${order} They appear in the order given.`),
    ),
    tablesCard(
      state,
      'What grew in the live heap',
      tables,
      'Select a row to see its path and stacks. Rows are matched by name, so memory that changed holder shrinks one row and grows another.',
    ),
  ];
}
