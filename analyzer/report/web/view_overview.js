// The first view: the suspects, the resident memory, and who retains the heap.
import { growthOf, latest, lineage, linked, report, showsGrowth } from './data.js';
import { detailsOf } from './details.js';
import { card, html, note, searchBox } from './dom.js';
import { bytes, percent, signedBytes } from './format.js';
import { Icicle } from './icicle.js';
import { Tree } from './tree.js';

/** @import { Branch } from './data.js' */

function residentCard() {
  const { resident, resident_parts: part } = report.summary;
  /** @type {[style: string, name: string, size: number][]} */
  const heap = latest.heap_visible
    ? [
        ['live', part.live < latest.live * 0.99 ? 'live heap in memory' : 'live heap', part.live],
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
    live: `. With the pages that are not in memory, it is ${bytes(latest.live)}.`,
    allocator: latest.has_stacks
      ? '. Slack and free pages of jemalloc, which serves the program while it is profiled.'
      : '. Free and cached chunks that are in memory, and the headers of all chunks.',
    mappings: '. The program mapped this memory itself.',
  };
  const bar = html('div', 'bar');
  const key = html('ul', 'key');
  for (const [style, name, size] of [...heap, ...others]) {
    if (size === 0) continue;
    const title = `${name}: ${percent(size, resident)}${remarks[style] ?? ''}`;
    bar.appendChild(html('i', { class: style, title })).style.flexGrow = String(size);
    key.append(html('li', { title }, html('i', style), html('span', {}, name), html('b', {}, bytes(size))));
  }
  return card('Resident memory', [html('strong', {}, bytes(resident))], bar, key);
}

/**
 * Goes to the heaviest holder, and on down while one child has most of the weight.
 * @param {Branch} branch @param {(branch: Branch) => number} weight @returns {Branch}
 */
function heaviestBelow(branch, weight) {
  const [child] = branch.below.filter(({ kind }) => kind !== 'rest').sort((a, b) => weight(b) - weight(a));
  return child && weight(child) > (branch.above ? weight(branch) / 2 : 0)
    ? heaviestBelow(child, weight)
    : branch;
}

/** @param {Branch} top */
function growthSentence(top) {
  const change = `From the first snapshot to the last, the live heap went from ${bytes(top.history[0])} to ${bytes(top.size)}.`;
  const end = heaviestBelow(top, growthOf);
  const holder = lineage(end)[1];
  if (growthOf(top) <= 0 || !holder) return change;
  const how = end.below.length > 0 ? 'held through' : 'of';
  const within = end === holder ? '' : `, including ${bytes(growthOf(end))} ${how} ${end.name}`;
  return `${change} The holder that gained most is ${holder.name}: ${signedBytes(growthOf(holder))}${within}.`;
}

/** @param {Branch} top */
function suspectsCard(top) {
  const growth = showsGrowth ? [growthSentence(top)] : [];
  const sentences = [...growth, ...report.summary.suspects].map((sentence) => html('li', {}, sentence));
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

/** @param {Branch[]} branches */
function retainedCard(branches) {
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
  const visible = branches.filter((branch) => branch.size > branches[0].size / 1000);
  chart.element.style.setProperty('--deepest', String(Math.max(0, ...visible.map(({ depth }) => depth)) + 1));
  const grew = showsGrowth && growthOf(branches[0]) > 0;
  select(heaviestBelow(branches[0], grew ? growthOf : ({ size }) => size));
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
  const branches = linked(report.dominators);
  return [html('div', 'pair', suspectsCard(branches[0]), residentCard()), retainedCard(branches)];
}
