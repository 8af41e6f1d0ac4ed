// Asks `mi explore` about the whole heap. explore/explorer.h tells how a set is written.
import { addressOf } from './address.js';
import { report } from './data.js';
import { html, link, note } from './dom.js';

/** @import { Amount, Frame, Places, Step } from './data.js' */
/** @import { Content } from './dom.js' */

/**
 * @typedef {{node: number, name: string, address?: string, size?: number, retained: number, leaked: boolean,
 *            via?: string}} Member
 * @typedef {{count: number, shallow: number, mapped: number, unreachable: Amount, places: Places,
 *            rows: Member[], row_count: number, screenful: number}} Members
 * @typedef {{retained: number, retained_count: number, retained_mapped: number, deep: number,
 *            deep_count: number, deep_mapped: number, other_roots: string[], other_root_count: number,
 *            perhaps_retained: Amount, stack_borrows: {thread: string, via: string}[]}} Reach
 * @typedef {{node: number | null, name: string, address?: string, via: string, into: number, retained: number,
 *            length?: number, ignored_as?: string, strength?: string, reason?: string}} Reference
 *
 * @typedef {object} ObjectFacts with Reach, the JSON of `mi show` and a few more fields
 * @property {number} node
 * @property {string} name
 * @property {'block' | 'mapping' | 'root'} kind
 * @property {string} [address]
 * @property {number} size
 * @property {number} used
 * @property {number} [resident]
 * @property {number} [elements]
 * @property {string} [element_type]
 * @property {number} shared_by
 * @property {number} weakly_shared_by
 * @property {boolean} leaked
 * @property {boolean} doubted
 * @property {string} [holder]
 * @property {number | null} [row] in the dominator tree
 * @property {{least: number, most: number}} [age]
 * @property {string} [declared_kind]
 * @property {string} [tier]
 * @property {{name: string, value: string, depth: number}[]} [values]
 * @property {{offset: number, name: string, type: string}[]} [fields]
 * @property {Step[]} path
 * @property {Member} [dominator]
 * @property {{rows: Member[], count: number}} dominated
 * @property {{rows: Reference[], count: number}} incoming
 * @property {{rows: Reference[], count: number}} outgoing
 * @property {(Frame & {plumbing: boolean})[]} stack
 *
 * @typedef {{objects: Members, size: Reach, object: ObjectFacts & Reach}} Answers by question
 */

/** A snapshot never changes, so Back needs no question again. @type {Map<string, unknown>} */
const answersSoFar = new Map();

/** @param {string} address */
async function fetchAnswer(address) {
  if (answersSoFar.has(address)) return answersSoFar.get(address);
  const response = await fetch(address).catch(() => {
    throw new Error('`mi explore` does not answer. It may have been ended.');
  });
  if (!response.ok) throw new Error(await response.text());
  return answersSoFar.set(address, await response.json()).get(address);
}

/**
 * An element that shows the answer once it is there, or the reason why there is none.
 * @template {keyof Answers} Question
 * @param {Question} question @param {Record<string, string>} settings
 * @param {(answer: Answers[Question]) => Content[]} draw
 * @param {(element: HTMLElement) => void} [afterwards]
 */
export function answered(question, settings, draw, afterwards) {
  const place = html('div', { 'aria-busy': true }, note('Working…'));
  fetchAnswer(`${question}?${new URLSearchParams(settings)}`)
    .then(
      (answer) => draw(/** @type {Answers[Question]} */ (answer)),
      (error) => [html('p', { class: 'caveat', role: 'alert' }, error.message)],
    )
    .then((contents) => {
      place.replaceChildren(html('div', {}, ...contents));
      place.removeAttribute('aria-busy');
      afterwards?.(place);
    });
  return place;
}

/** Without a server it is only text. @param {string} text @param {string} set of which it is the largest */
export const objectLink = (text, set) => (report.served ? link(addressOf('objects', { set }), text) : text);

/** Nothing without a server. @param {string} set */
export const membersLink = (set) =>
  report.served &&
  html(
    'p',
    'members',
    link(addressOf('objects', { set }), 'List the objects, with their exact retained size'),
  );
