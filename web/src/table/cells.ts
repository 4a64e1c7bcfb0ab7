// Cells as text: for the eye, the clipboard and spreadsheets.
import type { Cell, Column, ColumnKind, Row } from '../api/types';
import * as format from '../ui/format';

const FORMATTERS: Record<ColumnKind, (value: number) => string> = {
  text: String,
  count: format.formatCount,
  duration: format.formatDuration,
  time: (ns) => format.formatTime(ns),
  percent: format.formatPercent,
  real: format.formatReal,
  id: String,
  bytes: format.formatBytes,
  flag: (value) => (value ? 'yes' : 'no'),
  any: String,
};

export function formatCell(cell: Cell | undefined, kind: ColumnKind): string {
  return typeof cell === 'number' ? FORMATTERS[kind](cell) : (cell ?? '');
}

/** Nulls go last either way, and numbers before text. */
export function compareCells(a: Cell | undefined, b: Cell | undefined, sign: number): number {
  if (a == null || b == null) return Number(a == null) - Number(b == null);
  if (typeof a !== typeof b) return typeof a === 'number' ? -sign : sign;
  return a < b ? -sign : a > b ? sign : 0;
}

/** Keeps a spreadsheet from running a capture's text as a formula. */
function inert(text: string): string {
  return /^[=+\-@\t\r]/.test(text) ? `'${text}` : text;
}

function quoted(cell: Cell | undefined): string {
  if (typeof cell !== 'string') return String(cell ?? '');
  return /[",;\t\r\n]/.test(cell) ? `"${inert(cell).replaceAll('"', '""')}"` : inert(cell);
}

/** Bare values, as `report --format csv` has them; or with tabs, for pasting. */
export function delimited(
  keys: readonly string[],
  rows: readonly Row[],
  separator: ',' | '\t',
): string {
  const lines = [keys, ...rows.map((row) => keys.map((key) => row[key]))];
  return lines.map((cells) => `${cells.map(quoted).join(separator)}\n`).join('');
}

export function rowAsText(columns: readonly Column[], row: Row): string {
  return columns
    .map(({ key, kind }) => {
      const cell = row[key];
      return typeof cell === 'string' ? quoted(cell) : formatCell(cell, kind);
    })
    .join('\t');
}
