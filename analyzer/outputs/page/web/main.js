// The page's frame: its title, the caveats, and a tab for each view. A view is built from its
// state when it is first shown, and again when the address brings another.
import { addressOf, followAddress, ViewState, writeAddress } from './address.js';
import { latest, report, showsGrowth } from './data.js';
import { button, html, onKeys } from './dom.js';
import { timestamp } from './format.js';
import { allocationsView } from './view_allocations.js';
import { growthView } from './view_growth.js';
import { historyView } from './view_history.js';
import { islandsView } from './view_islands.js';
import { objectsView } from './view_objects.js';
import { overviewView } from './view_overview.js';
import { rankingsView, wasteView } from './view_rankings.js';
import { tiersView } from './view_tiers.js';

// Of a heap that cannot be seen, "no leaks" or an empty ranking would be false.
const views = [
  { id: 'overview', title: 'Overview', build: overviewView, applies: true },
  { id: 'growth', title: 'Growth', build: growthView, applies: showsGrowth },
  {
    id: 'allocations',
    title: 'Allocations',
    build: allocationsView,
    applies: latest.heap_visible && latest.has_stacks,
  },
  { id: 'rankings', title: 'Rankings', build: rankingsView, applies: latest.heap_visible },
  { id: 'leaks', title: 'Leaks and cycles', build: islandsView, applies: latest.heap_visible },
  { id: 'waste', title: 'Waste', build: wasteView, applies: latest.heap_visible },
  { id: 'history', title: 'History', build: historyView, applies: latest.heap_visible },
  { id: 'tiers', title: 'Tiers', build: tiersView, applies: latest.heap_visible && 'crossings' in report },
  { id: 'objects', title: 'Objects', build: objectsView, applies: latest.heap_visible && report.served },
]
  .filter((view) => view.applies)
  .map((view, index) => ({
    ...view,
    state: new ViewState(addressOf(view.id)),
    tab: button(view.title, () => openView(index)),
    panel: html('div', { id: `${view.id}-view`, role: 'tabpanel', 'aria-label': view.title }),
  }));
let current = 0;

/** What the arrow keys move in. @returns {HTMLElement | null} */
const mainPart = () => views[current].panel.querySelector('.main');

/** @param {number} index */
function showView(index) {
  current = index;
  for (const view of views) {
    view.panel.hidden = view !== views[index];
    view.tab.ariaSelected = String(!view.panel.hidden);
    view.tab.tabIndex = view.panel.hidden ? -1 : 0;
  }
  const { panel, build, state } = views[index];
  if (!panel.firstChild) panel.append(...build(state));
  scrollTo(0, 0);
  // The rows scroll to their selection only once they are laid out, which is after this frame's callbacks.
  const reveal = () => {
    for (const part of ['.opened', '[aria-selected=true]'])
      mainPart()?.querySelector(part)?.scrollIntoView({ block: 'nearest' });
  };
  if (state.text('row')) requestAnimationFrame(() => requestAnimationFrame(reveal));
}

/** As it was left. @param {number} index */
function openView(index) {
  showView((index + views.length) % views.length);
  views[current].tab.focus();
  writeAddress(views[current].state.address());
}

function showAddressedView() {
  const addressed = new ViewState(location.hash);
  const index = views.findIndex(({ id }) => id === addressed.view);
  const view = views[Math.max(index, 0)];
  const state = index < 0 ? new ViewState(addressOf(view.id)) : addressed;
  if (state.address() !== view.state.address()) {
    view.state = state;
    view.panel.replaceChildren();
  }
  showView(views.indexOf(view));
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  mainPart()?.focus({ preventScroll: true });
}

function tabList() {
  for (const { tab, panel } of views) {
    tab.role = 'tab';
    tab.setAttribute('aria-controls', panel.id);
  }
  const list = html('nav', { role: 'tablist' }, ...views.map(({ tab }) => tab));
  onKeys(list, {
    ArrowLeft: () => openView(current - 1),
    ArrowRight: () => openView(current + 1),
    ArrowDown: () => mainPart()?.focus(),
  });
  return list;
}

const toggleTheme = () => document.documentElement.classList.toggle('dark');

function pageHeader() {
  const { length } = report.snapshots;
  const series = length > 1 ? ` (last of ${length})` : '';
  const facts = `pid ${latest.pid}, snapshot ${latest.number}${series}, ${timestamp(latest.time)}`;
  const title = html(
    'div',
    'title',
    html('h1', {}, latest.program),
    html('span', { class: 'faint', title: latest.file }, facts),
  );
  return html('header', {}, title, tabList(), button('Light or dark', toggleTheme));
}

/** Each note once, with the first file that has it unless the last does. */
function caveats() {
  const notes = new Map(latest.warnings.map((warning) => [warning, warning]));
  for (const { file, warnings } of report.snapshots) {
    for (const warning of warnings) if (!notes.has(warning)) notes.set(warning, `${file}: ${warning}`);
  }
  return [...notes.values()].map((text) => html('p', { class: 'caveat', role: 'note' }, text));
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  if (event.target instanceof HTMLInputElement || event.altKey || event.ctrlKey || event.metaKey) return;
  if (views[Number(event.key) - 1]) openView(Number(event.key) - 1);
  if (event.key !== '/') return;
  event.preventDefault();
  views[current].panel.querySelector('input')?.focus();
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
const followSystemTheme = () => document.documentElement.classList.toggle('dark', prefersDark.matches);
prefersDark.addEventListener('change', followSystemTheme);
followSystemTheme();

const keys = `Memory Inspector. Keys: 1 to ${views.length} for views, / to search, arrows to move. In a chart, Enter or a double click zooms in, and Escape out.`;
document.title = `${latest.program}: memory ${report.served ? 'explorer' : 'report'}`;
document.body.append(
  pageHeader(),
  html('main', {}, ...caveats(), ...views.map(({ panel }) => panel)),
  html('footer', 'note', keys),
);
followAddress(showAddressedView);
addEventListener('keydown', onShortcut);
showAddressedView();
