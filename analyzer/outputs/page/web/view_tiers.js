// What crosses between a runtime's tiers, as in `mi tiers`.
import { addressOf } from './address.js';
import { report } from './data.js';
import { card, firstAndMore, html, link, note } from './dom.js';
import { commas, counted } from './format.js';
import { objectLink } from './server.js';
import { frameText, stackList } from './stacks.js';
import { bytesColumn, countColumn } from './table.js';
import { tableOf, tablesCard } from './tables_card.js';

/** @import { ViewState } from './address.js' */
/** @import { Crossings } from './data.js' */

/** @param {{from: string, to: string}} row */
const directionOf = ({ from, to }) => `${from || '(no tier)'} → ${to || '(no tier)'}`;

/** @param {Crossings} crossings */
const crossingFieldTable = ({ fields }) =>
  tableOf(
    fields,
    [
      { title: 'Field or root', value: (row) => row.name, style: 'code' },
      { title: 'Direction', value: directionOf },
      countColumn('Crossings', (row) => row.count),
    ],
    (row) => [
      row.reached_from > 0 &&
        note(`A search from any of ${counted(row.reached_from, 'object')} crosses here.`),
      html(
        'p',
        {},
        link(addressOf('overview', { q: row.name.split('.').at(-1) }), 'Find it in the dominator tree'),
      ),
    ],
  );

/** @param {Crossings} crossings */
const spanningIslandTable = ({ island_rows }) =>
  tableOf(
    island_rows,
    [
      { title: 'Tiers', value: (row) => row.tiers.join(', ') },
      { title: 'Fields that cross', value: (row) => row.fields.join(', '), style: 'code' },
      bytesColumn('Size', (row) => row.size),
      countColumn('Islands', (row) => row.islands),
    ],
    (row) => [
      firstAndMore(row.fields),
      note('No root reaches these objects. One is at ', objectLink(row.address, row.address), '.'),
    ],
  );

/** @param {Crossings} crossings */
function callTable({ call_rows }) {
  const stacks = call_rows.rows.map(({ stack }) => stack.map(frameText));
  // A runtime sends its calls from a few places. What tells a row from those of the same method is further out.
  const callerOf = (/** @type {Crossings['call_rows']['rows'][0]} */ row) => {
    const frames = row.stack.map(frameText);
    const alike = stacks.filter((_, index) => call_rows.rows[index].method === row.method);
    const partings = alike.map((other) => frames.findIndex((frame, index) => frame !== other[index]));
    return frames[Math.max(0, ...partings)] ?? '';
  };
  const rows = call_rows.rows.map((row) => ({ ...row, caller: callerOf(row) }));
  return tableOf(
    { ...call_rows, rows },
    [
      { title: 'Method', value: (row) => row.method, style: 'code' },
      { title: 'Direction', value: directionOf },
      { title: 'Through', value: (row) => row.caller, style: 'code faint' },
      countColumn('Calls', (row) => row.count),
    ],
    (_, index) => [stackList(stacks[index], stacks)],
  );
}

/** @param {ViewState} state */
export function tiersView(state) {
  const crossings = /** @type {Crossings} */ (report.crossings);
  const totals = `${counted(crossings.crossings, 'reference')}, ${counted(crossings.islands, 'island')} and ${commas(crossings.calls)} of the recorded calls cross between tiers.`;
  const tables = {
    References: crossingFieldTable(crossings),
    Islands: spanningIslandTable(crossings),
    Calls: callTable(crossings),
  };
  return [
    card(
      'Tiers',
      [link(addressOf('rankings', { table: 'Tiers' }), 'The size of each tier')],
      html('p', {}, totals),
      crossings.cut &&
        html('p', {}, 'The field to cut or move first is ', html('b', 'code', crossings.cut), '.'),
    ),
    tablesCard(state, 'What crosses', tables, 'Select a row for more.'),
  ];
}
