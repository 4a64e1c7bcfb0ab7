// Numbers with their units, as the terminal prints them.

const TIME_UNITS: readonly (readonly [string, number])[] = [
  ['h', 3600e9],
  ['min', 60e9],
  ['s', 1e9],
  ['ms', 1e6],
  ['µs', 1e3],
  ['ns', 1],
];
const BYTE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];
const REAL_DIGITS = 6;
const LEAST_PLAIN = 1e-4;
const PLAIN_LIMIT = 1e15;

const counts = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const reals = new Intl.NumberFormat('en-US', { maximumSignificantDigits: REAL_DIGITS });

function threeDigits(value: number): string {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

/** "41.2 ms". */
export function formatDuration(ns: number): string {
  if (ns === 0) return '0';
  for (const [unit, size] of TIME_UNITS) {
    if (size > 1 && Math.abs(ns) >= size * 0.9995) return `${threeDigits(ns / size)} ${unit}`;
  }
  return `${Math.round(ns)} ns`;
}

/** Reads "16.6 ms" or "2s". A bare number is in milliseconds. */
export function parseDuration(text: string): number | null {
  const match = /^\s*(\d+\.?\d*|\.\d+)\s*([a-zµ]*)\s*$/.exec(text);
  const name = match?.[2] === 'us' ? 'µs' : match?.[2] || 'ms';
  const unit = TIME_UNITS.find(([known]) => known === name);
  return match && unit ? Math.round(Number(match[1]) * unit[1]) : null;
}

/** A time since the start of the capture, with the digits that tell steps of `stepNs` apart:
 * "1.210 s". */
export function formatTime(ns: number, stepNs = 1000): string {
  const digits = Math.min(9, Math.max(0, Math.ceil(9 - Math.log10(Math.max(stepNs, 1)) - 1e-9)));
  return `${(ns / 1e9).toFixed(digits)} s`;
}

/** "1,234,567". */
export function formatCount(count: number): string {
  return counts.format(count);
}

/** Reads "1,500,000", "1 500 000" or "1.5M". Null for anything but a whole number. */
export function parseCount(text: string): number | null {
  const match = /^(\d{1,3}(?:[, _]\d{3})+|\d+\.?\d*) ?([kmg]?)$/.exec(text.trim().toLowerCase());
  const power = 3 * ['', 'k', 'm', 'g'].indexOf(match?.[2] ?? '');
  const count = Number(`${match?.[1]?.replace(/[, _]/g, '')}e${power}`);
  return Number.isSafeInteger(count) ? count : null;
}

/** "1 thread", "2 threads". */
export function formatCounted(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** "4.9e+31", or undefined for a number whose digits are few enough to write out. */
export function formatExtreme(value: number, digits: number): string | undefined {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  if (size === 0 || (size >= LEAST_PLAIN && size < PLAIN_LIMIT)) return undefined;
  return rounded.toExponential();
}

export function formatReal(value: number): string {
  return (
    formatExtreme(value, REAL_DIGITS) ?? (Number.isInteger(value) ? counts : reals).format(value)
  );
}

/** Takes 0 to 100. */
export function formatPercent(percent: number): string {
  return `${percent.toFixed(1)}%`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${power ? threeDigits(bytes / 1000 ** power) : bytes} ${BYTE_UNITS[power] ?? ''}`;
}
