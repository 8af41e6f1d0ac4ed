// The rankings of `mi top`, and those of `mi waste`.
import { latest, report } from './data.js';
import { card, note } from './dom.js';
import { percent } from './format.js';
import { holdingOf } from './holding.js';
import { bytesColumn, countColumn } from './table.js';
import { tableOf, tablesCard } from './tables_card.js';

/** @import { ViewState } from './address.js' */
/** @import { Held, List, Ranked, Roots } from './data.js' */
/** @import { Column } from './table.js' */

/**
 * @template {Held & Roots & {mapped: number}} Item
 * @param {List<Item>} list @param {(item: Item, index: number) => string} setOf @param {Column<Item>[]} columns
 */
function rankingTable(list, setOf, columns) {
  const mappingsMatter = list.rows.some((row) => row.mapped > report.summary.live.size / 20);
  return tableOf(
    list,
    mappingsMatter ? [...columns, bytesColumn('Mapped', (row) => row.mapped)] : columns,
    (row, index) => holdingOf(row, setOf(row, index)),
  );
}

const holderTable = () =>
  rankingTable(report.holders, (_, index) => `holders/${index}`, [
    { title: 'Holder', value: (row) => row.name, style: 'code' },
    { title: 'Largest part', value: (row) => row.contents[0]?.name ?? '', style: 'code faint' },
    bytesColumn('Held', (row) => row.held, report.summary.live.size),
    countColumn('Objects', (row) => row.count),
  ]);

/**
 * @param {'types' | 'sites' | 'modules' | 'categories' | 'tiers' | 'objects'} key
 * @param {string} title @param {Column<Ranked>[]} more
 */
function groupTable(key, title, ...more) {
  const list = report[key] ?? { rows: [], row_count: 0 };
  const tellsUse = list.rows.some((row) => row.used !== undefined);
  return rankingTable(
    list,
    (row, index) => (key === 'objects' ? `node/${row.path?.node}` : `${key}/${index}`),
    [
      { title, value: (row) => row.name, style: 'code' },
      ...more,
      bytesColumn('Retained', (row) => row.retained, report.summary.live.size),
      bytesColumn('Shallow', (row) => row.shallow),
      ...(tellsUse ? [bytesColumn('Used', (/** @type {Ranked} */ row) => row.used ?? 0)] : []),
      countColumn('Objects', (row) => row.count),
    ],
  );
}

/** @param {ViewState} state */
export function rankingsView(state) {
  const style = 'code faint narrow';
  const tables = {
    Holders: holderTable(),
    Types: groupTable('types', 'Type'),
    ...(latest.has_stacks && {
      Sites: groupTable('sites', 'Site', { title: 'Line', value: (row) => row.location ?? '', style }),
      Modules: groupTable('modules', 'Module'),
    }),
    ...(report.categories && { Kinds: groupTable('categories', 'Kind') }),
    ...(report.crossings && { Tiers: groupTable('tiers', 'Tier') }),
    Objects: groupTable('objects', 'Object', { title: 'Address', value: (row) => row.address ?? '', style }),
  };
  const legend =
    'Select a row to see who holds it. Held and shallow sizes count each byte once. ' +
    'Retained sizes overlap, since one row can retain another.';
  return [tablesCard(state, 'The live heap, ranked', tables, legend)];
}

/** @param {ViewState} state */
export function wasteView(state) {
  const { rows, typed, live } = report.waste;
  const limit =
    typed < live * 0.9
      ? ` ${percent(typed, live)} of the live bytes are typed; in the rest, only duplicates can be found.`
      : '';
  if (rows.length === 0) return [card('What could be saved', [], note(`No waste was found.${limit}`))];
  const table = tableOf(
    report.waste,
    [
      { title: 'Owner', value: (row) => row.owner, style: 'code' },
      {
        title: 'What',
        value: (row) => (row.value ? `${row.name}, such as ${row.value}` : row.name),
        style: 'code',
      },
      { title: 'Kind', value: (row) => row.kind, style: 'word' },
      { title: 'Change to make', value: (row) => row.change },
      bytesColumn('Saving', (row) => row.saving, rows[0].saving),
      countColumn('Count', (row) => row.count),
    ],
    (row, index) => [
      note('These are all such objects of this owner, whether or not each of them wastes memory.'),
      ...holdingOf(row, `waste/${index}`),
    ],
  );
  const legend = `Select a row to see who holds it. Savings can overlap, so they do not add up.${limit}`;
  return [tablesCard(state, 'What could be saved', { table }, legend)];
}
