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
 * @typedef {{function: string, location?: string}} Frame
 * @typedef {{name: string, via: string, field: boolean, count: number, node?: number}} Step
 * @typedef {{step: number, node: number, address: string}} Path its last step, and the object there
 * @typedef {List<[row: number, count: number, size: number]>} Places of some objects in the dominator tree
 * @typedef {{places?: Places, path?: Path}} Held the path leads to the object that retains most
 * @typedef {{roots?: number[], root_count?: number}} Roots of a holder; the first of them, as texts
 * @typedef {Amount & {call: number, growth?: number, own?: boolean}} RowStack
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
 * @property {Path} [path]
 * @property {RowStack[]} [stacks]
 * @property {number[]} [roots]
 * @property {number} [root_count]
 *
 * @typedef {Row & {above: Branch | null, below: Branch[], depth: number, index: number}} Branch
 *
 * @typedef {Held & Roots & {name: string, count: number, held: number, mapped: number, contents: Part[]}} Holder
 * @typedef {Held & {name: string, count: number, shallow: number, retained: number, mapped: number,
 *                    location?: string, address?: string, used?: number}} Ranked
 * @typedef {{from: number, to: number, fields: string[], in_cycle: boolean}} Arrow
 * @typedef {{kinds: Part[], arrows: Arrow[]}} Shape
 * @typedef {{count: number, address: string, fields: string[], contents: Part[], shape: Shape}} Group
 * @typedef {Group & {cycles: number, shallow: number, retained: number, entries: number,
 *                    leaked: boolean}} Cycle
 * @typedef {Group & {islands: number, size: number, cyclic: boolean,
 *                    stack: Frame[], reason?: string,
 *                    old_pointer?: string}} Leak
 * @typedef {List<Leak> & Amount & {islands: number}} LeakList
 * @typedef {Held & {kind: string, name: string, saving: number, count: number, owner: string,
 *                   change: string, value?: string}} Waste
 *
 * @typedef {object} Crossings between a runtime's tiers
 * @property {number} crossings
 * @property {number} islands
 * @property {number} calls
 * @property {string} [cut]
 * @property {List<{name: string, from: string, to: string, count: number, reached_from: number}>} fields
 * @property {List<Amount & {islands: number, address: string, tiers: string[], fields: string[]}>} island_rows
 * @property {List<{method: string, from: string, to: string, count: number, stack: Frame[]}>} call_rows
 */

/**
 * @template Item
 * @typedef {{rows: Item[], row_count: number}} List
 */

/**
 * @typedef {object} Report
 * @property {boolean} served by `mi explore`, which answers further questions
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
 * @property {[before: number | null, name: number, via: number, field: boolean, count: number][]} steps
 * @property {string[]} texts of steps and roots
 * @property {List<Holder>} holders
 * @property {List<Ranked>} types
 * @property {List<Ranked>} sites
 * @property {List<Ranked>} modules
 * @property {List<Ranked>} objects
 * @property {List<Ranked>} [categories] the kinds that a runtime has declared
 * @property {List<Ranked>} [tiers]
 * @property {Crossings} [crossings]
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

/** @type {Branch[] | undefined} */
let linkedDominators;
export const dominatorTree = () => (linkedDominators ??= linked(report.dominators));

/**
 * Goes to the heaviest child, and on down while one child has most of the weight.
 * @param {Branch} start @param {(branch: Branch) => number} weight
 */
export function heaviestBelow(start, weight) {
  for (let branch = start; ; ) {
    const [child] = branch.below.filter(({ kind }) => kind !== 'rest').sort((a, b) => weight(b) - weight(a));
    if (!child || weight(child) <= (branch === start ? 0 : weight(branch) / 2)) return branch;
    branch = child;
  }
}

/** From the root on. @param {Path} path @returns {Step[]} */
export function stepsOf(path) {
  const steps = [];
  for (let step = /** @type {number | null} */ (path.step); step !== null; step = report.steps[step][0]) {
    const [, name, via, field, count] = report.steps[step];
    steps.unshift({ name: report.texts[name], via: report.texts[via], field, count });
  }
  return steps;
}

/** The branches from the top down to this one. @param {Branch} branch */
export function lineage(branch) {
  const line = [];
  for (let at = /** @type {Branch | null} */ (branch); at; at = at.above) line.push(at);
  return line.reverse();
}

/** @param {string} text @param {string} query */
export const contains = (text, query) => text.toLowerCase().includes(query.toLowerCase());
