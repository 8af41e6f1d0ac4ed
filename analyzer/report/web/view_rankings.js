// The rankings of `mi top`, and those of `mi waste`.
import { latest, report } from './data.js';
import { card, html, note, searchBox, switcher } from './dom.js';
import { percent } from './format.js';
import { bytesColumn, countColumn, sortableTable } from './table.js';

/** @import { List, Ranked } from './data.js' */
/** @import { Column, Table } from './table.js' */

/**
 * @template {{mapped: number}} Item
 * @param {List<Item>} list @param {Column<Item>[]} columns
 */
function rankingTable(list, columns) {
  const mappingsMatter = list.rows.some((row) => row.mapped > report.summary.live.size / 20);
  return sortableTable(
    list,
    mappingsMatter ? [...columns, bytesColumn('Mapped', (row) => row.mapped)] : columns,
  );
}

function holderTable() {
  return rankingTable(report.holders, [
    { title: 'Holder', value: (row) => row.name, style: 'code' },
    { title: 'Largest part', value: (row) => row.contents[0]?.name ?? '', style: 'code faint' },
    bytesColumn('Held', (row) => row.held, report.summary.live.size),
    countColumn('Objects', (row) => row.count),
  ]);
}

/** @param {List<Ranked>} list @param {string} title @param {Column<Ranked>[]} more */
function groupTable(list, title, ...more) {
  return rankingTable(list, [
    { title, value: (row) => row.name, style: 'code' },
    ...more,
    bytesColumn('Retained', (row) => row.retained, report.summary.live.size),
    bytesColumn('Shallow', (row) => row.shallow),
    countColumn('Objects', (row) => row.count),
  ]);
}

/**
 * A card that shows one of several tables, with one search box for all.
 * @param {string} title @param {Record<string, () => Table>} tables @param {string} legend
 */
export function tablesCard(title, tables, legend) {
  const place = html('div');
  /** @type {Table} */
  let table;
  const search = searchBox('Search names', (query) => table.filter(query));
  const choices = Object.entries(tables).map(([label, make]) => {
    const show = () => {
      table = make();
      table.filter(search.value.trim());
      place.replaceChildren(table.element);
    };
    return /** @type {const} */ ([label, show]);
  });
  choices[0][1]();
  return card(
    title,
    [choices.length > 1 && switcher(Object.fromEntries(choices)), search],
    note(legend),
    place,
  );
}

export function rankingsView() {
  const style = 'code faint narrow';
  const tables = {
    Holders: holderTable,
    Types: () => groupTable(report.types, 'Type'),
    ...(latest.has_stacks && {
      Sites: () =>
        groupTable(report.sites, 'Site', { title: 'Line', value: (row) => row.location ?? '', style }),
      Modules: () => groupTable(report.modules, 'Module'),
    }),
    Objects: () =>
      groupTable(report.objects, 'Object', { title: 'Address', value: (row) => row.address ?? '', style }),
  };
  const legend =
    'Held and shallow sizes count each byte once. Retained sizes overlap, since one row can retain another.';
  return [tablesCard('The live heap, ranked', tables, legend)];
}

export function wasteView() {
  const { rows, typed, live } = report.waste;
  const limit =
    typed < live * 0.9
      ? ` ${percent(typed, live)} of the live bytes are typed; in the rest, only duplicates can be found.`
      : '';
  if (rows.length === 0) return [card('What could be saved', [], note(`No waste was found.${limit}`))];
  const table = () =>
    sortableTable(report.waste, [
      { title: 'Owner', value: (row) => row.owner, style: 'code' },
      { title: 'What', value: (row) => row.name, style: 'code' },
      { title: 'Kind', value: (row) => row.kind, style: 'word' },
      { title: 'Change to make', value: (row) => row.change },
      bytesColumn('Saving', (row) => row.saving, rows[0].saving),
      countColumn('Count', (row) => row.count),
    ]);
  return [
    tablesCard('What could be saved', { table }, `Savings can overlap, so they do not add up.${limit}`),
  ];
}
