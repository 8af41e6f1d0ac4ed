// The first view: the suspects, the resident memory, and who retains the heap.
import { browse } from './browsing.js';
import { dominatorTree, growthOf, heaviestBelow, latest, lineage, report, showsGrowth } from './data.js';
import { detailsOf } from './details.js';
import { card, html, note } from './dom.js';
import { bytes, percent, signedBytes } from './format.js';
import { suspectsCard } from './suspects.js';
import { findRows } from './tree_search.js';

/** @import { ViewState } from './address.js' */
/** @import { Branch } from './data.js' */

function residentCard() {
  const { resident, resident_parts: part } = report.summary;
  /** @type {[style: string, name: string, size: number][]} */
  const heap = latest.heap_visible
    ? [
        ['live', 'live heap', part.live],
        ['leaked', latest.leaks_certain ? 'leaked' : 'possibly leaked', part.leaked],
        ['allocator', latest.has_stacks ? 'jemalloc overhead' : 'free in glibc', part.allocator],
      ]
    : [['allocator', 'jemalloc', part.live + part.leaked + part.allocator]];
  /** @type {typeof heap} */
  const others = [
    ['mappings', 'mappings', part.mappings],
    ['static', 'static data', part.static],
    ['stacks', 'stacks', part.stacks],
    ['shared', 'shared memory', part.shared],
    ['files', 'code and files', part.files],
    ['profiler', 'the profiler', part.profiler],
    ['unexplained', 'unexplained', part.unexplained],
  ];
  /** @type {Record<string, string>} */
  const remarks = {
    allocator: latest.has_stacks
      ? '. Slack and free pages of jemalloc, which serves the program while it is profiled.'
      : '. Free and cached chunks that are in memory, and the headers of all chunks.',
    mappings: '. The program mapped this memory itself.',
  };
  const bar = html('div', 'bar');
  const key = html('ul', 'key');
  for (const [style, name, size] of [...heap, ...others]) {
    // The live heap has the same figure as everywhere else, and what is not resident comes off below it.
    const whole = style === 'live' ? latest.live : size;
    if (whole === 0) continue;
    const title = `${name}: ${percent(size, resident)}${remarks[style] ?? ''}`;
    bar.appendChild(html('i', { class: style, title })).style.flexGrow = String(size);
    key.append(html('li', { title }, html('i', style), html('span', {}, name), html('b', {}, bytes(whole))));
    if (whole - size > whole / 200)
      key.append(
        html(
          'li',
          'faint',
          html('i'),
          html('span', {}, 'of it not in memory'),
          html('b', {}, signedBytes(size - whole)),
        ),
      );
  }
  return card('Resident memory', [html('strong', {}, bytes(resident))], bar, key);
}

/** Each holder has a hue, which shifts a little with each level. @param {Branch} branch */
function holderHue(branch) {
  const hues = [212, 160, 38, 275, 340, 95, 188, 18];
  const [top, holder] = lineage(branch);
  return hues[top.below.indexOf(holder) % hues.length] + ((branch.depth - 1) % 4) * 5;
}

/** @param {ViewState} state */
function retainedCard(state) {
  const branches = dominatorTree();
  const top = branches[0];
  const details = html('aside', { class: 'details', tabindex: 0, 'aria-label': 'Selection' });
  const { chart, rows, tools } = browse(state, {
    branches,
    prefix: '',
    label: 'Retained memory',
    searchLabel: 'Search rows and stacks',
    hueOf: holderHue,
    grows: showsGrowth,
    hasRows: true,
    initial: heaviestBelow(top, showsGrowth && growthOf(top) > 0 ? growthOf : ({ size }) => size),
    find: (query) => findRows(branches, query),
    describe(branch) {
      details.replaceChildren(
        branch
          ? html('div', {}, html('h3', {}, branch.name), ...detailsOf(branch))
          : note('Nothing is selected.'),
      );
      details.scrollTop = 0;
    },
  });
  const visible = branches.filter((branch) => branch.size > top.size / 1000);
  chart.style.setProperty('--deepest', String(Math.max(0, ...visible.map(({ depth }) => depth)) + 1));
  const element = card('Retained memory', tools, chart, html('div', 'split', rows, details));
  element.classList.add('retained');
  return element;
}

/** @param {ViewState} state */
export const overviewView = (state) =>
  latest.heap_visible
    ? [html('div', 'pair', suspectsCard(), residentCard()), retainedCard(state)]
    : [residentCard()];
