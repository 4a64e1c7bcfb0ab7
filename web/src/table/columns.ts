// Which columns a table shows, and how wide each is.
import { useMemo, useState } from 'preact/hooks';
import type { Column, TableData } from '../api/types';
import { usePreference } from '../state/preferences';
import type { MenuItem } from '../ui/Menu';
import { token } from '../ui/theme';
import { formatCell } from './cells';

export const INDENT_PX = 12;

const MEASURED_ROWS = 200;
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
}

const ruler = document.createElement('canvas').getContext('2d');

function measure(column: Column, data: TableData, isTree: boolean): ShownColumn {
  const cells = data.rows.slice(0, MEASURED_ROWS).map((row) => row[column.key]);
  const numeric = column.kind !== 'text' && !cells.some((cell) => typeof cell === 'string');
  if (ruler) ruler.font = `500 ${token('--font-size')} ${token('--font-sans')}`;
  const widthOf = (text: string) => ruler?.measureText(text.slice(0, 200)).width ?? 0;
  const texts = cells.map((cell) => formatCell(cell, column.kind));
  const contentPx = Math.max(
    widthOf(column.title) + SORT_MARK_PX,
    column.kind === 'percent' ? PERCENT_PX - PADDING_PX : 0,
    // Tabular digits are all as wide as a zero.
    ...texts.map((text) => widthOf(numeric ? text.replace(/\d/g, '0') : text)),
  );
  const widthPx = isTree ? WIDEST_TREE_PX : Math.min(WIDEST_TEXT_PX, contentPx + PADDING_PX);
  return { ...column, numeric: numeric && !isTree, nests: isTree, widthPx: Math.ceil(widthPx) };
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** How far a column may grow into spare room, or else shrink for the lack of it. */
function slackPx({ widthPx, numeric, nests }: ShownColumn, grows: boolean, roomPx: number): number {
  if (grows) return numeric ? NUMBER_GROWTH_PX : TEXT_GROWTH_PX;
  const floorPx = nests ? Math.min(NARROWEST_TREE_PX, roomPx / 2) : NARROWEST_TEXT_PX;
  return numeric ? 0 : Math.max(0, widthPx - floorPx);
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

export function useColumns(
  name: string,
  data: TableData | undefined,
  roomPx: number,
  initiallyShown?: readonly string[],
  forgets = false,
) {
  const kept = usePreference<Record<string, boolean>>(`columns.${name}`, {});
  const passing = useState<Record<string, boolean>>({});
  const [choices, setChoices] = forgets ? passing : kept;
  const [widths, setWidths] = useState<ReadonlyMap<string, number>>(new Map());
  const offered = useMemo(
    () =>
      (data?.columns ?? [])
        .filter((column) => column.use !== 'link')
        .flatMap((column, index) => (data ? measure(column, data, data.tree && !index) : [])),
    [data],
  );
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
