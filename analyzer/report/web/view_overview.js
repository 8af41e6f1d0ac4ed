// The first view: the suspects, the resident memory, and who retains the heap.
import { latest, lineage, linked, report } from './data.js';
import { detailsOf } from './details.js';
import { card, html, note, searchBox } from './dom.js';
import { bytes, percent } from './format.js';
import { Icicle } from './icicle.js';
import { Tree } from './tree.js';

/** @import { Branch } from './data.js' */

function residentCard() {
  const { resident, resident_parts: part } = report.summary;
  /** @type {[style: string, name: string, size: number][]} */
  const heap = latest.heap_visible
    ? [
        ['live', 'live heap', part.live],
        ['leaked', latest.leaks_certain ? 'leaked' : 'possibly leaked', part.leaked],
        ['allocator', 'jemalloc slack, free pages', part.allocator],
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
  const bar = html('div', 'bar');
  const key = html('ul', 'key');
  for (const [style, name, size] of [...heap, ...others]) {
    if (size === 0) continue;
    const title = `${name}: ${percent(size, resident)}`;
    bar.appendChild(html('i', { class: style, title })).style.flexGrow = String(size);
    key.append(html('li', { title }, html('i', style), html('span', {}, name), html('b', {}, bytes(size))));
  }
  return card('Resident memory', [html('strong', {}, bytes(resident))], bar, key);
}

function suspectsCard() {
  const sentences = report.suspects.map((sentence) => html('li', {}, sentence));
  return card(
    'Suspects',
    [],
    sentences.length > 0 ? html('ul', 'suspects', ...sentences) : note('Nothing stands out.'),
  );
}

/** Each holder has a hue, which shifts a little with each level. @param {Branch} branch */
function holderHue(branch) {
  const hues = [212, 160, 38, 275, 340, 95, 188, 18];
  const [top, holder] = lineage(branch);
  return hues[top.below.indexOf(holder) % hues.length] + ((branch.depth - 1) % 4) * 5;
}

/** Where most of the top holder's memory ends up. @param {Branch} top */
function firstSelection(top) {
  let branch = top.below[0] ?? top;
  while (branch.below[0]?.size > branch.size / 2 && branch.below[0].kind !== 'rest') branch = branch.below[0];
  return branch;
}

function retainedCard() {
  const branches = linked(report.dominators);
  const details = html('aside', { class: 'details', tabindex: 0, 'aria-label': 'Selection' });
  const select = (/** @type {Branch} */ branch) => {
    chart.select(branch);
    tree.select(branch);
    details.replaceChildren(detailsOf(branch));
    details.scrollTop = 0;
  };
  const chart = new Icicle(branches[0], 'Retained memory', holderHue, select);
  const tree = new Tree(branches, select);
  const search = searchBox('Search names', (query) => {
    chart.highlight(query);
    tree.filter(query);
  });
  const visible = branches.filter((branch) => branch.size > branches[0].size / 100);
  chart.element.style.setProperty('--deepest', String(Math.max(0, ...visible.map(({ depth }) => depth)) + 1));
  select(firstSelection(branches[0]));
  const element = card(
    'Retained memory',
    [...chart.tools(), search],
    chart.element,
    html('div', 'split', tree.element, details),
  );
  element.classList.add('retained');
  return element;
}

export function overviewView() {
  if (!latest.heap_visible) return [residentCard()];
  return [html('div', 'pair', suspectsCard(), residentCard()), retainedCard()];
}
