// The header and the cells of a table.
import type { ComponentChildren } from 'preact';
import type { Row } from '../api/types';
import { drag } from '../ui/drag';
import { Icon } from '../ui/Icon';
import { formatCell } from './cells';
import { INDENT_PX, type ShownColumn } from './columns';
import type { Line } from './model';

const NARROWEST_PX = 36;

export type CellRenderers = Readonly<Record<string, (row: Row) => ComponentChildren>>;

interface HeaderCellProps {
  column: ShownColumn;
  sort: string;
  onSort: (sort: string) => void;
  onResize: (key: string, widthPx: number) => void;
}

export function HeaderCell({ column, sort, onSort, onResize }: HeaderCellProps) {
  const { key, title, numeric, kind, widthPx } = column;
  const direction = sort === key ? 'ascending' : sort === `-${key}` ? 'descending' : undefined;
  const largestFirst = numeric && kind !== 'time' && kind !== 'id';
  const cycle = largestFirst ? [`-${key}`, key, ''] : [key, `-${key}`, ''];
  return (
    <div role="columnheader" aria-sort={direction} class={numeric ? 'cell number' : 'cell'}>
      <button tabIndex={-1} onClick={() => onSort(cycle[(cycle.indexOf(sort) + 1) % 3] ?? '')}>
        <span class="clip">{title}</span>
        {direction && <Icon name={direction === 'ascending' ? 'up' : 'down'} />}
      </button>
      <span
        class="column-handle"
        onPointerDown={(event) =>
          drag(event, (dx) => onResize(key, Math.max(NARROWEST_PX, widthPx + dx)))
        }
      />
    </div>
  );
}

interface BodyCellProps {
  column: ShownColumn;
  line: Line;
  render: CellRenderers[string] | undefined;
  /** Given for the column under which a tree nests. */
  tree?: { hiddenDepth: number; onToggle: (deep: boolean) => void };
}

/** Text that is cut off can be read by pointing at it. */
function titleIfCut({ currentTarget: span }: { currentTarget: HTMLElement }): void {
  span.title = span.scrollWidth > span.clientWidth ? span.textContent : '';
}

export function BodyCell({ column, line, render, tree }: BodyCellProps) {
  const cell = line.row[column.key];
  const content = render ? render(line.row) : formatCell(cell, column.kind);
  const isPath = typeof cell === 'string' && /^\.{0,2}\/[^/*\s]/.test(cell);
  return (
    <div role="gridcell" data-key={column.key} class={column.numeric ? 'cell number' : 'cell'}>
      {tree && (
        <span
          class="twisty"
          style={{ marginLeft: Math.max(0, line.depth - tree.hiddenDepth) * INDENT_PX }}
          onClick={(event) => tree.onToggle(event.altKey)}
          onDblClick={(event) => event.stopPropagation()}
        >
          {line.open !== undefined && <Icon name={line.open ? 'down' : 'right'} />}
        </span>
      )}
      <span class={isPath ? 'clip path' : 'clip'} onPointerEnter={titleIfCut}>
        {isPath ? <bdi dir="ltr">{content}</bdi> : content}
      </span>
      {column.kind === 'percent' && typeof cell === 'number' && (
        <span class="cell-bar" style={{ '--share': `${cell}%` }} />
      )}
    </div>
  );
}
