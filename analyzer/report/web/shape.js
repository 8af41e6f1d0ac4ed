// Draws a cycle or an island: its kinds in a column, with an arc for each field that leads from one to another.
// Arcs that go down lie on the right and those that go up on the left, so a cycle reads clockwise.
import { svg } from './dom.js';
import { bytes, counted } from './format.js';

/** @import { Arrow, Shape } from './data.js' */

const box = { width: 250, height: 40, pitch: 62, letters: 32 };
const label = { letterWidth: 6.7, letters: 20, height: 14 };

/** @param {string} text @param {number} most */
const shortened = (text, most) =>
  text.length <= most
    ? text
    : `${text.slice(0, Math.floor(most / 2) - 1)}…${text.slice(-Math.ceil(most / 2))}`;

/** The kinds in the order that arrows lead through them, which keeps arcs short. @param {Shape} shape */
function drawingOrder({ kinds, arrows }) {
  /** @type {Set<number>} */
  const order = new Set();
  const visit = (/** @type {number} */ kind) => {
    if (order.has(kind)) return;
    order.add(kind);
    const leaving = arrows.filter((arrow) => arrow.from === kind);
    for (const arrow of leaving.sort((a, b) => Number(b.in_cycle) - Number(a.in_cycle))) visit(arrow.to);
  };
  const all = [...kinds.keys()];
  all.filter((kind) => !arrows.some(({ from, to }) => to === kind && from !== kind)).forEach(visit);
  all.filter((kind) => arrows.some((arrow) => arrow.in_cycle && arrow.from === kind)).forEach(visit);
  all.forEach(visit);
  return [...order];
}

/**
 * @param {Arrow} arrow @param {number} from @param {number} to its ends' places in the column
 * @param {{side: number, y: number}[]} taken the places of the labels so far
 */
function arc(arrow, from, to, taken) {
  const side = to > from ? 1 : -1;
  const x = (side * box.width) / 2;
  const inset = from === to ? -10 : 8;
  const start = from * box.pitch + box.height / 2 + side * inset;
  const end = to * box.pitch + box.height / 2 - side * inset;
  const bulge = 34 + 24 * Math.max(0, Math.abs(to - from) - 1);
  let y = (start + end) / 2 + 4;
  while (taken.some((other) => other.side === side && Math.abs(other.y - y) < label.height))
    y += label.height;
  taken.push({ side, y });

  const fields = arrow.fields.join(', ');
  const text = shortened(fields, label.letters);
  const textStart = box.width / 2 + bulge * 0.75 + 6;
  const bend = x + side * bulge;
  const element = svg(
    'g',
    arrow.in_cycle ? 'arrow closing' : 'arrow',
    svg('title', {}, fields),
    svg('path', { d: `M${x} ${start}C${bend} ${start} ${bend} ${end} ${x + side * 6} ${end}` }),
    svg('polygon', { points: `${x},${end} ${x + side * 8},${end - 4} ${x + side * 8},${end + 4}` }),
    svg('text', { x: side * textStart, y, 'text-anchor': side > 0 ? 'start' : 'end' }, text),
  );
  return { element, reach: textStart + text.length * label.letterWidth };
}

/** @param {Shape} shape */
export function shapeDrawing(shape) {
  const order = drawingOrder(shape);
  const boxes = order.map((kind, place) => {
    const { name, count, size } = shape.kinds[kind];
    return svg(
      'g',
      { class: 'kind', transform: `translate(0 ${place * box.pitch})` },
      svg('title', {}, name),
      svg('rect', { x: -box.width / 2, width: box.width, height: box.height, rx: 6 }),
      svg('text', { y: 17 }, shortened(name, box.letters)),
      svg('text', { y: 32, class: 'faint' }, `${counted(count, 'object')}, ${bytes(size)}`),
    );
  });
  /** @type {{side: number, y: number}[]} */
  const taken = [];
  const arcs = shape.arrows.map((arrow) =>
    arc(arrow, order.indexOf(arrow.from), order.indexOf(arrow.to), taken),
  );
  const width = 2 * Math.max(box.width / 2 + 4, ...arcs.map(({ reach }) => reach));
  const height = Math.max((order.length - 1) * box.pitch + box.height, ...taken.map(({ y }) => y)) + 8;
  const viewBox = `${-width / 2} -4 ${width} ${height}`;
  return svg(
    'svg',
    { class: 'shape', width, height, viewBox },
    ...boxes,
    ...arcs.map(({ element }) => element),
  );
}
