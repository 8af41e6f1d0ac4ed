// Finds the rows of the dominator tree by any text that the page prints for them.
import { contains, report, stepsOf } from './data.js';
import { expressionOf, withoutKeys } from './holding.js';

/** @import { Branch } from './data.js' */

/** By call, whether it or one of its callers holds `query`. @param {string} query */
function matchingCalls(query) {
  const frames = report.frames.map((frame) => contains(frame, query));
  /** @type {boolean[]} */
  const calls = [];
  for (const [caller, frame] of report.calls) calls.push(frames[frame] || (caller !== null && calls[caller]));
  return calls;
}

/**
 * A row shows the stacks of the rows below it too, and its path names the rows above it. A match counts for
 * the row that it is about. Those by name come first, and among each sort the largest.
 * @param {Branch[]} branches @param {string} query
 */
export function findRows(branches, query) {
  const texts = report.texts.map((text) => contains(text, query));
  const calls = matchingCalls(query);
  const stacksOf = (/** @type {Branch} */ branch) => (branch.stacks ?? []).filter(({ call }) => calls[call]);
  const isNamed = (/** @type {Branch} */ { name, path, roots }) =>
    contains(name, query) ||
    (path !== undefined && texts[report.steps[path.step][2]]) ||
    roots?.some((root) => texts[root]);
  const isAllocated = (/** @type {Branch} */ branch) =>
    stacksOf(branch).some(({ own }) => own) ||
    (stacksOf(branch).length > 0 && branch.below.every((child) => stacksOf(child).length === 0));
  const ownBytes = (/** @type {Branch} */ branch) =>
    Math.min(
      branch.own_size,
      stacksOf(branch).reduce((sum, { size }) => sum + size, 0),
    );
  const bySize = [...branches].sort((a, b) => b.size - a.size);
  const allocated = bySize.filter(isAllocated).sort((a, b) => ownBytes(b) - ownBytes(a));
  const found = new Set([...bySize.filter(isNamed), ...allocated]);
  if (found.size > 0) return [...found];
  const onPath = (/** @type {(text: string) => string} */ form) =>
    bySize.filter(({ path }) => {
      const steps = path ? stepsOf(path) : [];
      const words = path ? [expressionOf(steps), ...steps.flatMap(({ name, via }) => [name, via])] : [];
      return form(query) !== '' && words.some((text) => contains(form(text), form(query)));
    });
  // A row's path has the keys of only one of its objects.
  const exact = onPath((text) => text);
  return exact.length > 0 ? exact : onPath((text) => withoutKeys(text).replaceAll('[]', ''));
}
