// The address says what is on the screen, as in "#rankings?table=Types&row=3". So it can be passed on, and
// Back undoes a step. A view is built from its state, and keeps that up to date.

/** @typedef {Record<string, string | number | undefined>} Settings one that is empty is left out */

/** @param {string} view @param {Settings} settings */
export function addressOf(view, settings = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(settings)) {
    if (value !== undefined && value !== '') query.set(name, String(value));
  }
  // These need no escape in a fragment, and selectors are full of them.
  const text = String(query).replace(/%3A|%2F/g, decodeURIComponent);
  return `#${view}${text && `?${text}`}`;
}

let latestGesture = '';
let isKeyRepeating = false;
let unwrittenAddress = '';

/** Steps of one gesture, such as typing, share an entry of the history. @param {string} address */
export function writeAddress(address, gesture = '') {
  const continues = gesture !== '' && gesture === latestGesture;
  // Browsers refuse a flood of changes.
  unwrittenAddress = continues && isKeyRepeating ? address : '';
  if (unwrittenAddress || address === location.hash) return;
  history[continues ? 'replaceState' : 'pushState'](null, '', address);
  latestGesture = gesture;
}

/** @param {() => void} show is called when a link, Back or Forward has changed the address */
export function followAddress(show) {
  history.scrollRestoration = 'manual';
  addEventListener('popstate', () => {
    latestGesture = unwrittenAddress = '';
    show();
  });
  addEventListener('keydown', (event) => (isKeyRepeating = event.repeat), { capture: true });
  addEventListener('keyup', () => {
    isKeyRepeating = false;
    if (unwrittenAddress) writeAddress(unwrittenAddress, latestGesture);
  });
}

export class ViewState {
  /** @type {Settings} */
  #settings;

  /** @param {string} address */
  constructor(address) {
    const [view, ...query] = address.slice(1).split('?');
    this.view = view;
    this.#settings = Object.fromEntries(new URLSearchParams(query.join('?')));
  }

  /** Empty if it is not set. @param {string} name */
  text(name) {
    return String(this.#settings[name] ?? '');
  }

  /** The item whose index is set, if there is one. @template Item @param {string} name @param {Item[]} items */
  itemOf(name, items) {
    return /** @type {Item | undefined} */ (items[Number.parseInt(this.text(name))]);
  }

  /** @param {Settings} changes */
  address(changes = {}) {
    return addressOf(this.view, { ...this.#settings, ...changes });
  }

  /** @param {Settings} changes */
  change(changes, gesture = '') {
    Object.assign(this.#settings, changes);
    writeAddress(this.address(), gesture);
  }
}
