// Builds elements. Strings only ever become text nodes or attribute values, so a name cannot become markup.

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

/** @param {string} label @param {(query: string) => void} search */
export function searchBox(label, search) {
  const box = html('input', { type: 'search', placeholder: label, 'aria-label': label, spellcheck: false });
  box.addEventListener('input', () => search(box.value.trim()));
  return box;
}

/** Buttons of which one is pressed: at first, the first. @param {Record<string, () => void>} choices */
export function switcher(choices) {
  const group = html('div', { class: 'switcher', role: 'group' });
  for (const [label, act] of Object.entries(choices)) {
    const choice = button(label, () => {
      for (const other of group.children) other.setAttribute('aria-pressed', String(other === choice));
      act();
    });
    choice.setAttribute('aria-pressed', String(!group.firstChild));
    group.append(choice);
  }
  return group;
}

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

/** Scrolls only `box`, so that the page holds still. @param {Element} box @param {Element} item */
export function scrollWithin(box, item) {
  const outer = box.getBoundingClientRect();
  const inner = item.getBoundingClientRect();
  box.scrollTop += Math.min(0, inner.top - outer.top) + Math.max(0, inner.bottom - outer.bottom);
}
