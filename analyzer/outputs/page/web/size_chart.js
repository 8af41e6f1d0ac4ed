// The axes of a chart of sizes over time.
import { svg } from './dom.js';
import { bytes } from './format.js';

/** Places along the time axis go from 0 to 1. @param {number} largest @param {string} title */
export function sizeChart(largest, title) {
  // In a narrow window, a wide chart would be scaled until its text is too small to read.
  const width = Math.max(360, Math.min(1200, innerWidth - 50));
  const plot = { left: 76, width: width - 110, top: 12, height: 190 };
  const most = Math.max(4, largest);
  const step = 2 ** Math.ceil(Math.log2(most / 6));
  const steps = Math.ceil(most / step);
  const x = (/** @type {number} */ place) => plot.left + place * plot.width;
  const y = (/** @type {number} */ size) => plot.top + plot.height * (1 - size / (steps * step));
  const chart = svg('svg', {
    class: 'timeline',
    viewBox: `0 0 ${width} 230`,
    role: 'img',
    'aria-label': title,
  });
  for (let size = 0; size <= steps * step; size += step) {
    chart.append(
      svg('line', { x1: x(0), x2: x(1), y1: y(size), y2: y(size) }),
      svg('text', { x: plot.left - 10, y: y(size) + 4, 'text-anchor': 'end' }, bytes(size)),
    );
  }
  const label = (/** @type {number} */ place, /** @type {string} */ text) =>
    chart.append(svg('text', { x: x(place), y: plot.top + plot.height + 20, 'text-anchor': 'middle' }, text));
  return { chart, x, y, label };
}
