// Figures as the command line writes them.

const grouping = new Intl.NumberFormat('en-US');

/** @param {number} number */
export const commas = (number) => grouping.format(number);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? '' : 's'}`;

/** @param {number} size */
export function bytes(size) {
  if (size < 1024) return `${Math.round(size)} B`;
  let amount = size / 1024;
  let unit = 0;
  for (; amount >= 1023.95; unit++) amount /= 1024;
  // The command line rounds a tie to the even digit.
  return `${(amount % 1 === 0.25 ? amount - 0.05 : amount).toFixed(1)} ${'KMGTPE'[unit]}iB`;
}

/** @param {number} change */
export const signedBytes = (change) =>
  change === 0 ? '0' : (change > 0 ? '+' : '−') + bytes(Math.abs(change));

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  if (part === 0 || whole === 0) return '0%';
  const share = (100 * part) / whole;
  if (share < 1) return '<1%';
  return share > 99 && part < whole ? '>99%' : `${share.toFixed(0)}%`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = milliseconds / 1000;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {number} milliseconds since 1970 */
export function timestamp(milliseconds) {
  const text = new Date(milliseconds).toJSON();
  return text ? `${text.slice(0, 10)} ${text.slice(11, 19)} UTC` : 'at an unknown time';
}
