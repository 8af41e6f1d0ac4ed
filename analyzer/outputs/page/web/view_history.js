// The time before the last snapshot: the heap's size, what was live at its peak, and all that was allocated.
import { linked, report } from './data.js';
import { card, html, note, svg } from './dom.js';
import { bytes, counted, duration, percent } from './format.js';
import { sizeChart } from './size_chart.js';
import { flameCard } from './view_allocations.js';

/** @import { ViewState } from './address.js' */
/** @import { Branch, Row } from './data.js' */

function lifeChart() {
  const { timeline, peak } = report.history;
  const life = report.history.duration;
  const { chart, x, y, label } = sizeChart(peak.size, 'Heap size since the start');
  for (let fifth = 0; fifth <= 5; fifth++) label(fifth / 5, duration((life * fifth) / 5));
  const points = timeline.map((size, index) => `${x(index / (timeline.length - 1))},${y(size)}`).join(' ');
  const title = svg('title', {}, `Peak: ${bytes(peak.size)} after ${duration(peak.time)}`);
  const dot = svg('circle', { cx: x(peak.time / Math.max(life, 1)), cy: y(peak.size), r: 4 }, title);
  chart.append(svg('g', 'live', svg('polyline', { points }), dot));
  return chart;
}

/**
 * @param {ViewState} state @param {Row[]} rows
 * @param {{prefix: string, title: string, isEstimate: boolean, noun: string}} parts
 */
function pastFlames(state, rows, { prefix, title, isEstimate, noun }) {
  const branches = linked(rows);
  const figures = (/** @type {Branch} */ branch) => [
    html(
      'p',
      'figures',
      html('strong', {}, `${isEstimate ? 'About ' : ''}${bytes(branch.size)}`),
      ` in ${counted(branch.count, noun)}, ${percent(branch.size, branches[0].size)} of all.`,
    ),
  ];
  const legend = isEstimate
    ? `Estimated from ${counted(report.history.samples, 'sample')}.`
    : 'These figures are exact.';
  return flameCard(state, branches, { prefix, title, label: title, legend, figures, grows: false });
}

/** @param {ViewState} state */
export function historyView(state) {
  const { history } = report;
  if (!history.recorded) return [card('History', [], note(history.missing))];
  const { peak } = history;
  const facts = `The heap, leaks included, peaked at ${bytes(peak.size)} after ${duration(peak.time)}, and has ${bytes(history.size)} now.`;
  return [
    card('The heap since the start', [], html('p', {}, facts), lifeChart()),
    pastFlames(state, report.peak_callers, {
      prefix: 'peak-',
      title: 'Who had allocated the heap at its peak',
      isEstimate: peak.estimated,
      noun: 'object',
    }),
    pastFlames(state, report.volume_callers, {
      prefix: 'all-',
      title: 'Who allocated most since the start',
      isEstimate: true,
      noun: 'allocation',
    }),
  ];
}
