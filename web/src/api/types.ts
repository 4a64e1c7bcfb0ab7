// A table as the server sends it. src/analysis/table/table.h says what the fields mean.
import type { ViewColumns } from './rows';

export type Cell = string | number | null;
export type Row = Readonly<Record<string, Cell | undefined>>;

export type ViewName = keyof ViewColumns;

/** A row of a view. A view does not declare which cells may be null, so the reader names those
 * that are never null. */
export type ViewRow<V extends ViewName, Known extends keyof ViewColumns[V] = never> = {
  [K in keyof ViewColumns[V]]: ViewColumns[V][K] | (K extends Known ? never : null);
};

export type ColumnKind =
  'text' | 'count' | 'duration' | 'time' | 'percent' | 'real' | 'id' | 'bytes' | 'flag' | 'any';

export interface Column {
  key: string;
  title: string;
  kind: ColumnKind;
  use: 'shown' | 'extra' | 'link';
}

export interface TableData<R = Row> {
  columns: readonly Column[];
  /** If so, each row has a `depth`, and is followed by its descendants. */
  tree: boolean;
  rows: readonly R[];
  /** The number of rows before paging. */
  total: number;
  notes: readonly string[];
  /** The URL that it was fetched from, if any. */
  url?: string;
}
