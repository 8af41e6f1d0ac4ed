// Leaks and cycles, each row with a drawing of its largest member.
import { latest, report } from './data.js';
import { card, firstAndMore, html, note } from './dom.js';
import { bytes, counted } from './format.js';
import { objectLink } from './server.js';
import { shapeDrawing } from './shape.js';
import { frameText, stackList } from './stacks.js';

/** @import { Cycle, Group, Leak, LeakList, List } from './data.js' */
/** @import { Content } from './dom.js' */

/** @param {Group} group @param {string} title @param {boolean} isOne @param {...Content} facts */
function groupArticle({ shape, fields, address }, title, isOne, ...facts) {
  const closing = fields.length > 0 && [html('h4', {}, 'Closed by'), firstAndMore(fields)];
  const caption = [isOne ? 'At ' : 'The largest, at ', objectLink(address, address)];
  return html(
    'article',
    'group',
    html('div', {}, html('h3', {}, title), ...facts, ...(closing || [])),
    html('figure', {}, shapeDrawing(shape), html('figcaption', 'note', ...caption)),
  );
}

/** @param {Leak} row @param {Leak[]} all */
function leakArticle(row, all) {
  return groupArticle(
    row,
    `${bytes(row.size)} in ${counted(row.islands, row.cyclic ? 'cyclic island' : 'island')}`,
    row.islands === 1,
    html(
      'p',
      {},
      `${counted(row.count, 'object')}${row.reason ? `: ${row.reason}${row.old_pointer ? `, in ${row.old_pointer}` : ''}` : ' that no root reaches'}.`,
    ),
    row.stack.length > 0 && html('h4', {}, 'Allocation stack of the head'),
    row.stack.length > 0 &&
      stackList(
        row.stack.map(frameText),
        all.map(({ stack }) => stack.map(frameText)),
      ),
  );
}

/** @param {Cycle} row */
function cycleArticle(row) {
  const leaked = latest.leaks_certain ? 'Leaked.' : 'Possibly leaked.';
  const state = row.leaked ? leaked : `Live, with ${counted(row.entries, 'reference')} from outside.`;
  return groupArticle(
    row,
    `${bytes(row.retained)} retained by ${counted(row.cycles, 'cycle')}`,
    row.cycles === 1,
    html('p', {}, `${counted(row.count, 'object')}, ${bytes(row.shallow)} shallow. ${state}`),
  );
}

/** @param {List<unknown>} list @param {string} command */
const rowsLeftOut = ({ rows, row_count }, command) =>
  rows.length < row_count && note(`${command} lists ${counted(row_count - rows.length, 'smaller row')} too.`);

/** @param {string} title @param {LeakList} leaks @param {string[]} notes */
function leaksCard(title, leaks, notes) {
  const total = html('strong', {}, `${bytes(leaks.size)} in ${counted(leaks.islands, 'island')}`);
  return card(
    title,
    [leaks.islands > 0 && total],
    ...leaks.rows.map((row) => leakArticle(row, leaks.rows)),
    rowsLeftOut(leaks, 'mi leaks'),
    ...notes.map((text) => note(text)),
  );
}

export function islandsView() {
  const { leaks, cycles } = report;
  const hidden = leaks.hidden.map(({ reason }) => reason);
  const hasDoubts = leaks.possible.islands > 0 || hidden.length > 0;
  const isClean = leaks.islands === 0 && !hasDoubts;
  return [
    ...(isClean ? [leaksCard('Leaks', leaks, ['A root reaches every object.'])] : []),
    ...(leaks.islands > 0 ? [leaksCard('Leaks', leaks, [])] : []),
    ...(hasDoubts ? [leaksCard('Possible leaks', leaks.possible, hidden)] : []),
    card(
      'Cycles',
      [cycles.cycles > 0 && html('strong', {}, counted(cycles.cycles, 'cycle'))],
      cycles.cycles === 0 && note('There are no cycles.'),
      ...cycles.rows.map(cycleArticle),
      rowsLeftOut(cycles, 'mi cycles'),
    ),
  ];
}
