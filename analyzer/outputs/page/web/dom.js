// Builds elements. Strings only ever become text nodes or attribute values, so a name cannot become markup.
import { commas, signedBytes } from './format.js';

/** @typedef {Node | string | false | null | undefined} Content */
/** @typedef {Record<string, string | number | boolean>} Attributes */

/**
 * @template {Element} Made
 * @param {Made} element @param {Attributes | string} attributes or the class @param {Content[]} contents
 */
function filled(element, attributes, contents) {
  const all = typeof attributes === 'string' ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(all)) element.setAttribute(name, String(value));
  for (const content of contents) if (content) element.append(content);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes | string} attributes @param {...Content} contents
 */
export const html = (tag, attributes = {}, ...contents) =>
  filled(document.createElement(tag), attributes, contents);

/** @param {string} tag @param {Attributes | string} attributes @param {...Content} contents */
export const svg = (tag, attributes = {}, ...contents) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, contents);

/** @param {string} label @param {() => void} act */
export function button(label, act) {
  const element = html('button', { type: 'button' }, label);
  element.addEventListener('click', act);
  return element;
}

/** @param {string} address within the page @param {string} text */
export const link = (address, text) => html('a', { href: address }, text);

/**
 * The arrows step through the results and Escape clears the text, while the focus stays in the box. Enter goes
 * to the results, and so does Escape in an empty box.
 * @param {string} label @param {string} value
 * @param {{search: (query: string) => void, step: (by: number) => void, leave: () => void}} on
 */
export function searchBox(label, value, on) {
  const box = html('input', {
    type: 'search',
    value,
    placeholder: label,
    'aria-label': label,
    spellcheck: false,
  });
  box.addEventListener('input', () => on.search(box.value.trim()));
  onKeys(box, {
    ArrowUp: () => on.step(-1),
    ArrowDown: () => on.step(1),
    Enter: on.leave,
    Escape: () => (box.value === '' ? on.leave() : on.search((box.value = ''))),
  });
  return box;
}

/** Buttons of which one is pressed. @param {string[]} labels @param {string} pressed @param {(label: string) => void} choose */
export function switcher(labels, pressed, choose) {
  const group = html('div', { class: 'switcher', role: 'group' });
  for (const label of labels) {
    const choice = button(label, () => {
      for (const other of group.children) other.ariaPressed = String(other === choice);
      choose(label);
    });
    choice.ariaPressed = String(label === pressed);
    group.append(choice);
  }
  return group;
}

/** The first few names, and the others on request. @param {string[]} names @param {number} count if there are more */
export function firstAndMore(names, count = names.length) {
  const few = 8;
  const list = (/** @type {string[]} */ part) => html('p', 'code', part.join(', '));
  const summary = html('summary', {}, `and ${commas(count - few)} more`);
  return html(
    'div',
    'names',
    list(names.slice(0, few)),
    names.length > few && html('details', {}, summary, list(names.slice(few))),
  );
}

/** @param {number} change */
export const growthLabel = (change) =>
  html('span', change > 0 ? 'grew' : change < 0 ? 'shrank' : 'faint', signedBytes(change));

/** @param {string} title @param {Content[]} tools @param {...Content} contents */
export const card = (title, tools, ...contents) =>
  html('section', 'card', html('div', 'heading', html('h2', {}, title), ...tools), ...contents);

/** @param {...Content} contents */
export const note = (...contents) => html('p', 'note', ...contents);

/** @param {number} part @param {number} whole */
export function meter(part, whole) {
  const fill = html('span');
  fill.style.width = `${whole > 0 ? (100 * part) / whole : 0}%`;
  return html('span', 'meter', fill);
}

/** @param {HTMLElement} element @param {Record<string, () => void>} actions by KeyboardEvent.key */
export function onKeys(element, actions) {
  element.addEventListener('keydown', (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/** It is also called once the element first has a size. @param {Element} element @param {() => void} act */
export const onResize = (element, act) => new ResizeObserver(act).observe(element);

/** Scrolls only `box`, so that the page holds still. @param {Element} box @param {Element} item */
export function scrollWithin(box, item) {
  const outer = box.getBoundingClientRect();
  const inner = item.getBoundingClientRect();
  const bottom = innerHeight - outer.top >= inner.height ? Math.min(outer.bottom, innerHeight) : outer.bottom;
  box.scrollTop += Math.min(0, inner.top - outer.top) + Math.max(0, inner.bottom - bottom);
}
