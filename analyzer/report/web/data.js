// The data that page_data.cpp puts in the page. Sizes are bytes. The answers that a command also gives have
// the fields of its --json.

/**
 * @typedef {{count: number, size: number}} Amount
 * @typedef {Amount & {name: string}} Part
 *
 * @typedef {object} Snapshot
 * @property {string} file
 * @property {string} program
 * @property {string} run
 * @property {number} pid
 * @property {number} number
 * @property {number} time in milliseconds since 1970
 * @property {number} resident
 * @property {number} live
 * @property {number} leaked
 * @property {boolean} heap_visible
 * @property {boolean} has_stacks
 * @property {boolean} leaks_certain
 * @property {string[]} warnings
 *
 * @typedef {{name: string, via: string, field: boolean, count: number, address?: string}} Step
 *
 * @typedef {object} Row of a tree. It comes after its parent.
 * @property {number | null} parent
 * @property {'top' | 'holder' | 'field' | 'objects' | 'function' | 'rest'} kind
 * @property {string} name
 * @property {number} own_count
 * @property {number} own_size
 * @property {number} count with the rows below
 * @property {number} size with the rows below
 * @property {number} mapped
 * @property {number[]} history its size in each snapshot
 * @property {Step[]} [path]
 * @property {(Amount & {call: number})[]} [stacks]
 *
 * @typedef {Row & {above: Branch | null, below: Branch[], depth: number, index: number}} Branch
 *
 * @typedef {{name: string, count: number, held: number, mapped: number, contents: Part[]}} Holder
 * @typedef {{name: string, count: number, shallow: number, retained: number, mapped: number,
 *            location?: string, address?: string}} Ranked
 * @typedef {{from: number, to: number, fields: string[], in_cycle: boolean}} Arrow
 * @typedef {{kinds: Part[], arrows: Arrow[]}} Shape
 * @typedef {{count: number, address: string, fields: string[], contents: Part[], shape: Shape}} Group
 * @typedef {Group & {cycles: number, shallow: number, retained: number, entries: number,
 *                    leaked: boolean}} Cycle
 * @typedef {Group & {islands: number, size: number, cyclic: boolean,
 *                    stack: {function: string, location?: string}[], reason?: string,
 *                    old_pointer?: string}} Leak
 * @typedef {List<Leak> & Amount & {islands: number}} LeakList
 * @typedef {{kind: string, name: string, saving: number, count: number, owner: string, change: string}} Waste
 */

/**
 * @template Item
 * @typedef {{rows: Item[], row_count: number}} List
 */

/**
 * @typedef {object} Report
 * @property {Snapshot[]} snapshots the rest describes the last
 * @property {{live: Amount, unreachable: Amount, resident: number,
 *             resident_parts: Record<string, number>, suspects: string[]}} summary
 * @property {Row[]} dominators
 * @property {Row[]} callers
 * @property {Row[]} kinds
 * @property {{recorded: boolean, missing?: string, duration: number, size: number, samples: number,
 *             timeline: number[], peak: {size: number, time: number, estimated: boolean}}} history
 * @property {Row[]} peak_callers
 * @property {Row[]} volume_callers
 * @property {[caller: number | null, frame: number][]} calls
 * @property {string[]} frames
 * @property {List<Holder>} holders
 * @property {List<Ranked>} types
 * @property {List<Ranked>} sites
 * @property {List<Ranked>} modules
 * @property {List<Ranked>} objects
 * @property {List<Cycle> & {cycles: number}} cycles
 * @property {LeakList & {possible: LeakList, hidden: {reason: string}[]}} leaks
 * @property {List<Waste> & {live: number, typed: number}} waste
 */

/** @type {Report} */
export const report = JSON.parse(document.getElementById('data')?.textContent ?? '');
export const latest = report.snapshots[report.snapshots.length - 1];

// A heap that cannot be seen has no size to compare with.
export const showsGrowth = report.snapshots.length > 1 && report.snapshots.every((s) => s.heap_visible);

/** From the first snapshot to the last. @param {{history: number[]}} row */
export const growthOf = ({ history }) => history[history.length - 1] - history[0];

/**
 * Links the rows, with siblings largest first and their rest last. The top comes first.
 * @param {Row[]} rows
 */
export function linked(rows) {
  /** @type {Branch[]} */
  const branches = [];
  for (const row of rows) {
    const above = row.parent === null ? null : branches[row.parent];
    const branch = { ...row, above, below: [], depth: above ? above.depth + 1 : 0, index: branches.length };
    above?.below.push(branch);
    branches.push(branch);
  }
  for (const { below } of branches) {
    below.sort((a, b) => Number(a.kind === 'rest') - Number(b.kind === 'rest') || b.size - a.size);
  }
  return branches;
}

/** The branches from the top down to this one. @param {Branch} branch */
export function lineage(branch) {
  const line = [];
  for (let at = /** @type {Branch | null} */ (branch); at; at = at.above) line.push(at);
  return line.reverse();
}

/** @param {string} text @param {string} query */
export const contains = (text, query) => text.toLowerCase().includes(query.toLowerCase());
