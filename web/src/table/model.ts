// What the table widget needs from its rows, whether they are all here or come in pages.
import type { Row, TableData } from '../api/types';
import type { Selection } from '../state/selection';

export interface Line {
  row: Row;
  depth: number;
  /** Undefined for a row without children. */
  open?: boolean;
}

export interface Order {
  /** A column's key, after a "-" for descending; empty for the view's own order. */
  sort: string;
  match: string;
}

export interface Model {
  /** The columns, the notes, and rows that stand for the rest when widths are chosen. */
  readonly head: TableData | undefined;
  readonly count: number;
  readonly error?: string;
  readonly loading?: boolean;
  /** Undefined while its page is on the way. */
  line(index: number): Line | undefined;
  /** Says which lines are on screen. */
  want?(first: number, last: number): void;
  toggle?(index: number, open: boolean, deep: boolean): void;
  /** The index of a row that passes, once its ancestors are open; or -1. */
  find(test: (row: Row) => boolean): number;
  /** The index of the selection's row, for one that `find` has not got; or -1. */
  locate?(selection: Selection, signal: AbortSignal): Promise<number>;
  /** The file's content, or its URL. */
  csv(): Blob | string;
  cancel?(): void;
}
