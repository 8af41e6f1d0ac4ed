// Draws a cycle or an island: its kinds in a column, with an arc for each field that leads from one to another.
// Arcs that go down lie on the right and those that go up on the left, so a cycle reads clockwise.
import { svg } from './dom.js';
import { bytes, counted } from './format.js';

/** @import { Arrow, Shape } from './data.js' */

const box = { width: 380, height: 40, pitch: 62, letters: 50 };
const label = { letterWidth: 6.7, letters: 20, height: 14 };

/** @param {string} text @param {number} most */
const shortened = (text, most) =>
  text.length <= most
    ? text
    : `${text.slice(0, Math.floor(most / 2) - 1)}…${text.slice(-Math.ceil(most / 2))}`;

/** @param {number[]} items @returns {number[][]} */
function permutations(items) {
  if (items.length < 2) return [items];
  return items.flatMap((first) =>
    permutations(items.filter((item) => item !== first)).map((rest) => [first, ...rest]),
  );
}

/** The order with the shortest arcs, then with the fewest going up. Six kinds have only 720. @param {Shape} shape */
function drawingOrder({ kinds, arrows }) {
  const scored = permutations([...kinds.keys()]).map((order) => {
    const spans = arrows.map(({ from, to }) => order.indexOf(to) - order.indexOf(from));
    return { order, cost: spans.reduce((sum, span) => sum + span * span + (span < 0 ? 0.1 : 0), 0) };
  });
  return scored.reduce((best, next) => (next.cost < best.cost ? next : best)).order;
}

/**
 * @param {Arrow} arrow @param {number} from @param {number} to its ends' places in the column
 * @param {{side: number, y: number}[]} taken the places of the labels so far
 */
function arc(arrow, from, to, taken) {
  const side = to > from ? 1 : -1;
  const x = (side * box.width) / 2;
  const inset = from === to ? -6 : 13;
  const start = from * box.pitch + box.height / 2 + side * inset;
  const end = to * box.pitch + box.height / 2 - side * inset;
  const bulge = 34 + 24 * Math.max(0, Math.abs(to - from) - 1);
  let y = (start + end) / 2 + 4;
  while (taken.some((other) => other.side === side && Math.abs(other.y - y) < label.height))
    y += label.height;
  taken.push({ side, y });

  const fields = arrow.fields.join(', ');
  const isCrowded = arrow.fields.length > 1 && fields.length > label.letters;
  const text = isCrowded
    ? `${shortened(arrow.fields[0], label.letters)}, …`
    : shortened(fields, label.letters);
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
  return { element, bulge, reach: textStart + text.length * label.letterWidth };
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
      svg(
        'text',
        { y: 32, class: 'faint' },
        count > 0 ? `${counted(count, 'object')}, ${bytes(size)}` : 'not part of the heap',
      ),
    );
  });
  /** @type {{side: number, y: number}[]} */
  const taken = [];
  const arcs = shape.arrows.map((arrow) =>
    arc(arrow, order.indexOf(arrow.from), order.indexOf(arrow.to), taken),
  );
  arcs.sort((a, b) => b.bulge - a.bulge); // so that a wide arc does not strike out a label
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
