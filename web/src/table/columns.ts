// Which columns a table shows, and how wide each is.
import { useMemo, useState } from 'preact/hooks';
import type { Column, TableData } from '../api/types';
import { usePreference } from '../state/preferences';
import type { MenuItem } from '../ui/Menu';
import { token } from '../ui/theme';
import { formatCell } from './cells';
import type { TableProps } from './Table';

export const INDENT_PX = 12;

const MEASURED_ROWS = 200;
const CODE_FONT_PX = 11;
const PADDING_PX = 20;
const SORT_MARK_PX = 10;
const WIDEST_TEXT_PX = 560;
const WIDEST_TREE_PX = 900;
const NARROWEST_TEXT_PX = 110;
const NARROWEST_TREE_PX = 280;
const PERCENT_PX = 108;
const NUMBER_GROWTH_PX = 40;
const TEXT_GROWTH_PX = 200;

export interface ShownColumn extends Column {
  widthPx: number;
  numeric: boolean;
  /** A tree's rows nest under it. */
  nests: boolean;
  /** It is never cut; the table scrolls sideways instead. */
  isCode: boolean;
}

const ruler = document.createElement('canvas').getContext('2d');

/** With the note on an inlined call that may follow it. */
function longestLine({ rows }: TableData, key: string): string {
  return rows
    .map((row) => [row[key], row.inlined && ` inlined: ${row.inlined}`].join(' '))
    .map((line) => line.replaceAll('\t', '    '))
    .reduce((longest, line) => (line.length > longest.length ? line : longest), '');
}

function measure(column: Column, data: TableData, isTree: boolean, isCode: boolean): ShownColumn {
  const cells = isCode
    ? [longestLine(data, column.key)]
    : data.rows.slice(0, MEASURED_ROWS).map((row) => row[column.key]);
  const numeric = column.kind !== 'text' && !cells.some((cell) => typeof cell === 'string');
  const face = isCode
    ? `${CODE_FONT_PX}px ${token('--font-mono')}`
    : `${token('--font-size')} ${token('--font-sans')}`;
  if (ruler) ruler.font = `500 ${face}`;
  const widthOf = (text: string) => ruler?.measureText(text.slice(0, 200)).width ?? 0;
  const texts = cells.map((cell) => formatCell(cell, column.kind));
  const contentPx = Math.max(
    widthOf(column.title) + SORT_MARK_PX,
    column.kind === 'percent' ? PERCENT_PX - PADDING_PX : 0,
    // Tabular digits are all as wide as a zero.
    ...texts.map((text) => widthOf(numeric ? text.replace(/\d/g, '0') : text)),
  );
  const widestPx = isCode ? Infinity : WIDEST_TEXT_PX;
  const widthPx = Math.ceil(isTree ? WIDEST_TREE_PX : Math.min(widestPx, contentPx + PADDING_PX));
  return { ...column, numeric: numeric && !isTree, nests: isTree, isCode, widthPx };
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** How far a column may grow into spare room, or else shrink for the lack of it. */
function slackPx(column: ShownColumn, grows: boolean, roomPx: number): number {
  const { widthPx, numeric, nests, isCode } = column;
  if (grows) return numeric ? NUMBER_GROWTH_PX : TEXT_GROWTH_PX;
  const floorPx = nests ? Math.min(NARROWEST_TREE_PX, roomPx / 2) : NARROWEST_TEXT_PX;
  return numeric || isCode ? 0 : Math.max(0, widthPx - floorPx);
}

/** Shares the difference to `roomPx` among the columns that the user has not sized. */
function fit(columns: ShownColumn[], roomPx: number, sized: ReadonlyMap<string, number>) {
  const sparePx = roomPx - sum(columns.map((column) => column.widthPx));
  const slacks = columns.map((column) =>
    sized.has(column.key) ? 0 : slackPx(column, sparePx > 0, roomPx),
  );
  const share = Math.max(-1, Math.min(1, sparePx / Math.max(1, sum(slacks))));
  return columns.map((column, index) => ({
    ...column,
    widthPx: Math.floor(column.widthPx + (slacks[index] ?? 0) * share),
  }));
}

/** The keys up to `whole`, and as many of the later ones as fit beside those. */
function withRoomFor(
  whole: string,
  keys: readonly string[],
  offered: readonly ShownColumn[],
  roomPx: number,
) {
  const widths = keys.map((key) => offered.find((column) => column.key === key)?.widthPx ?? 0);
  return keys.filter(
    (_, place) => place <= keys.indexOf(whole) || sum(widths.slice(0, place + 1)) <= roomPx,
  );
}

export function useColumns(
  name: string,
  data: TableData | undefined,
  roomPx: number,
  {
    columns: asked,
    codeColumn,
    forgetsColumns,
  }: Pick<TableProps, 'columns' | 'codeColumn' | 'forgetsColumns'>,
) {
  const kept = usePreference<Record<string, boolean>>(`columns.${name}`, {});
  const passing = useState<Record<string, boolean>>({});
  const [choices, setChoices] = forgetsColumns ? passing : kept;
  const [widths, setWidths] = useState<ReadonlyMap<string, number>>(new Map());
  const offered = useMemo(
    () =>
      (data?.columns ?? [])
        .filter((column) => column.use !== 'link')
        .flatMap((column, index) =>
          data ? measure(column, data, data.tree && !index, column.key === codeColumn) : [],
        ),
    [data, codeColumn],
  );
  const initiallyShown =
    asked && codeColumn ? withRoomFor(codeColumn, asked, offered, roomPx) : asked;
  const isShown = ({ key, use }: Column) =>
    Object.hasOwn(choices, key) ? choices[key] : (initiallyShown?.includes(key) ?? use === 'shown');
  const chosen = offered
    .filter(isShown)
    .map((column) => ({ ...column, widthPx: widths.get(column.key) ?? column.widthPx }));

  return {
    shown: fit(chosen, roomPx, widths),
    resize: (key: string, widthPx: number) => setWidths((old) => new Map(old).set(key, widthPx)),
    chooser: offered.map((column, index): MenuItem => ({
      label: column.title,
      checked: isShown(column),
      disabled: isShown(column) && (chosen.length === 1 || (data?.tree && index === 0)),
      run: () => setChoices({ ...choices, [column.key]: !isShown(column) }),
    })),
  };
}
