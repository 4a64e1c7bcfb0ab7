// The one table: virtual rows, trees, sorting, a filter, a column chooser, keys, copying and CSV.
import type { ComponentChildren } from 'preact';
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Row, TableData } from '../api/types';
import { sameSelection, type Selection } from '../state/selection';
import { reveal, select, useSetting, useStore, type SettingName } from '../state/store';
import { eventMenu } from '../predict/menu';
import { functionMenu } from '../stacks/function-menu';
import { copyText, download } from '../ui/export';
import { FilterBox } from '../ui/FilterBox';
import { formatCounted } from '../ui/format';
import { IconButton } from '../ui/Icon';
import { keyName, useKeys } from '../ui/keys';
import { showMenu, type MenuItem } from '../ui/Menu';
import { Empty, Failure, Progress } from '../ui/Notice';
import { Toolbar } from '../ui/Toolbar';
import { rowAsText } from './cells';
import { INDENT_PX, useColumns, type ShownColumn } from './columns';
import { movingKeys, TABLE_KEYS } from './keys';
import type { Model } from './model';
import { BodyCell, HeaderCell, type CellRenderers } from './parts';
import type { LazyChildren } from './tree-model';
import { useModel, type PagedSource } from './use-model';
import { ROW_PX, useWindow } from './use-window';

export interface TableProps {
  /** Its accessible name, the name of its CSV file, and where its chosen columns are kept. */
  name: string;
  /** Rows that are all here (keep their identity between renders), or a view to page through. */
  source: TableData | PagedSource;
  /** What a row stands for. The table then sets and follows the one selection, and Enter or a
   * double click shows it on the timeline. See links.ts. */
  link?: (row: Row) => Selection | null;
  /** The cursor came to this row by a click or a key. */
  onCursor?: (row: Row) => void;
  /** Replaces what Enter, Space and a double click do. */
  onActivate?: (row: Row) => void;
  /** Given the rows that pass the filter, whenever those change. Not for paged sources. */
  onListed?: (rows: readonly Row[]) => void;
  /** Given the filter's text, for a source that holds only some rows and can fetch others. */
  onFilter?: (text: string) => void;
  /** Keeps the filter's text in the URL, as this setting, so that Back returns to it. */
  filterSetting?: SettingName;
  /** Puts the focus in the filter bar. */
  autoFocus?: boolean;
  /** Goes at the top of a row's context menu. */
  menu?: (row: Row) => readonly MenuItem[];
  /** Replaces the content of cells, by column key. */
  cells?: CellRenderers;
  /** The keys of the columns to show at first, if not the view's choice. */
  columns?: readonly string[];
  /** Of `columns`: the one with code, which is never cut. Those listed after it give way
   * to it, the last first. */
  codeColumn?: string;
  /** The chosen columns last only as long as the table, whose next source may be unrelated. */
  forgetsColumns?: boolean;
  /** A tree starts open to this depth; by default, along its first path. */
  openDepth?: number;
  lazy?: LazyChildren;
  /** Puts the cursor on this row whenever it changes, as for a selection that is on another page. */
  cursorAt?: number;
  /** Controls at the start of the filter bar. */
  tools?: ComponentChildren;
  /** No filter bar, and only as tall as its rows. */
  compact?: boolean;
  /** Shown when there are no rows and the view gives no reason. */
  emptyText?: string;
}

/** Of a tree's column, what indentation leaves for the name. */
const NAME_ROOM_PX = 200;

function sortItems(columns: readonly ShownColumn[], sort: string, onSort: (sort: string) => void) {
  return columns.map(({ key, title, numeric }): MenuItem => {
    const [first, second] = numeric ? [`-${key}`, key] : [key, `-${key}`];
    return {
      label: `Sort by ${title}`,
      checked: sort === first || sort === second,
      run: () => onSort(sort === first ? second : first),
    };
  });
}

function Absence({ model, match, text }: { model: Model; match: string; text?: string }) {
  if (match) return <Empty title="No row matches the filter" />;
  const notes = model.head?.notes ?? [];
  return <Empty title="Nothing to show">{notes.length ? notes.join(' ') : text}</Empty>;
}

/** The row that keys act on. It goes to the selection when that is made elsewhere. */
function useCursor(model: Model, order: string, props: TableProps, show: (index: number) => void) {
  const { link, cursorAt } = props;
  const [cursor, setCursor] = useState(-1);
  const selection = useStore((state) => (link ? state.selection : null));
  const isSelected = (row: Row) =>
    selection !== null && sameSelection(link?.(row) ?? null, selection);
  const latest = useRef({ cursor, isSelected, show });
  latest.current = { cursor, isSelected, show };
  const hasRows = model.count > 0;

  useLayoutEffect(() => {
    setCursor((latest.current.cursor = -1));
    latest.current.show(0);
  }, [model, order]);
  useLayoutEffect(() => {
    const row = model.line(latest.current.cursor)?.row;
    if (selection === null || (row && latest.current.isSelected(row))) return;
    const index = model.find(latest.current.isSelected);
    setCursor(index);
    if (index >= 0 || !hasRows) return;
    const request = new AbortController();
    // If the server fails, the pages say so.
    model.locate?.(selection, request.signal).then(setCursor, () => undefined);
    return () => request.abort();
  }, [model, order, selection, hasRows]);
  useLayoutEffect(() => {
    if (cursorAt !== undefined && hasRows) setCursor(cursorAt);
  }, [cursorAt, hasRows]);
  useLayoutEffect(() => {
    if (cursor >= 0) latest.current.show(cursor);
  }, [cursor]);
  return { cursor, setCursor, isSelected };
}

function useFilter(setting: SettingName | undefined): [string, (text: string) => void] {
  const kept = useSetting<string>(setting ?? 'table.filter', '');
  const passing = useState('');
  return setting ? kept : passing;
}

export function Table(props: TableProps) {
  const { name, source, link, onCursor, onActivate, menu, cells, compact, openDepth, lazy } = props;
  const [sort, setSort] = useState('');
  const [match, setMatch] = useFilter(props.filterSetting);
  const [model, retry] = useModel(source, { sort, match }, { openDepth, lazy });
  const view = useWindow(model.count);
  const columns = useColumns(name, model.head, view.widthPx, props);
  const { cursor, setCursor, isSelected } = useCursor(model, `${sort} ${match}`, props, view.show);
  const filterInput = useRef<HTMLInputElement>(null);
  const cursorId = useId();
  useKeys('Tables', TABLE_KEYS);
  useEffect(() => model.want?.(view.first, view.last), [model, view.first, view.last]);

  const { onListed, autoFocus } = props;
  useLayoutEffect(
    () => onListed?.(Array.from({ length: model.count }, (_, n) => model.line(n)?.row ?? {})),
    [model, match, onListed],
  );
  const focusFilter = () => filterInput.current?.focus();
  const changeMatch = (text: string) => {
    setMatch(text);
    props.onFilter?.(text);
  };
  useEffect(() => void (autoFocus && focusFilter()), [autoFocus]);

  const moveTo = (wanted: number, mode?: 'replace') => {
    const index = Math.max(0, Math.min(model.count - 1, wanted));
    const row = model.line(index)?.row;
    const target = row && link?.(row);
    setCursor(index);
    view.show(index);
    if (target) select(target, mode);
    if (row) onCursor?.(row);
  };

  const enterRows = () => {
    view.scroller.current?.focus();
    moveTo(Math.max(0, cursor));
  };

  const activate = (index: number) => {
    const line = model.line(index);
    const target = line && link?.(line.row);
    if (line && onActivate) onActivate(line.row);
    else if (target && (target.kind !== 'function' || line.open === undefined)) reveal(target);
    else model.toggle?.(index, !line?.open, false);
  };

  const saveCsv = () => download(`${name}.csv`, model.csv());
  const copyRow = (row: Row | undefined) => row && copyText(rowAsText(columns.shown, row));
  const columnMenu = (event: MouseEvent) =>
    showMenu(event, [...columns.chooser, 'separator', ...sortItems(columns.shown, sort, setSort)]);

  const rowMenu = (at: MouseEvent | Element | null, index: number) => {
    const line = model.line(index);
    if (!at || !line) return;
    const target = link?.(line.row);
    const own = [...(menu?.(line.row) ?? []), ...functionMenu(line.row), ...eventMenu(line.row)];
    if (target) own.unshift({ label: 'Show on the timeline', run: () => reveal(target) });
    if (line.open !== undefined) {
      own.push({
        label: 'Open all below',
        hint: '*',
        run: () => model.toggle?.(index, true, true),
      });
      own.push({ label: 'Close all below', run: () => model.toggle?.(index, false, true) });
    }
    showMenu(at, [
      ...own,
      ...(own.length ? ['separator' as const] : []),
      { label: 'Copy row', hint: 'Ctrl+C', run: () => copyRow(line.row) },
      { label: 'Save table as CSV', run: saveCsv },
    ]);
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const openMenu = () => rowMenu(document.getElementById(cursorId), cursor);
    const actions: Record<string, () => void> = {
      ...movingKeys(model, cursor, view.pageRows, (index) => moveTo(index, 'replace')),
      Enter: () => activate(cursor),
      ' ': () => activate(cursor),
      'Ctrl+c': () => copyRow(model.line(cursor)?.row),
      'Shift+F10': openMenu,
      ContextMenu: openMenu,
      ...(compact ? {} : { 'Ctrl+f': focusFilter }),
    };
    const action = event.target === event.currentTarget && actions[keyName(event)];
    if (!action) return;
    event.preventDefault();
    action();
  };

  const indexes = Array.from({ length: view.last - view.first + 1 }, (_, n) => view.first + n);
  const isTree = model.head?.tree ?? false;
  // Deep in a tree, the indentation that all rows on screen share is dropped.
  const depths = indexes.map((index) => model.line(index)?.depth ?? 0);
  const depthRoom = Math.floor(((columns.shown[0]?.widthPx ?? 0) - NAME_ROOM_PX) / INDENT_PX);
  const hiddenDepth = Math.max(0, Math.max(...depths) - Math.max(1, depthRoom));

  const renderRow = (index: number) => {
    const line = model.line(index);
    const tree = {
      hiddenDepth,
      onToggle: (deep: boolean) => model.toggle?.(index, !line?.open, deep),
    };
    return (
      <div
        key={index}
        id={index === cursor ? cursorId : undefined}
        role="row"
        class={`table-row${index === cursor ? ' cursor' : ''}${line ? '' : ' pending'}`}
        style={{ top: view.topOf(index) }}
        aria-rowindex={index + 2}
        aria-level={isTree && line ? line.depth + 1 : undefined}
        aria-expanded={line?.open}
        aria-selected={line && link?.(line.row) ? isSelected(line.row) : index === cursor}
        onClick={() => moveTo(index)}
        onDblClick={() => activate(index)}
        onContextMenu={(event) => {
          moveTo(index);
          rowMenu(event, index);
        }}
      >
        {line &&
          columns.shown.map((column) => (
            <BodyCell
              key={column.key}
              column={column}
              line={line}
              render={cells?.[column.key]}
              tree={column.nests ? tree : undefined}
            />
          ))}
      </div>
    );
  };

  const isEmpty = model.count === 0 && !model.loading && model.error === undefined;
  const notes = isEmpty ? [] : (model.head?.notes ?? []);
  return (
    <div class={compact ? 'panel table compact' : 'panel table'} aria-busy={model.loading}>
      {!compact && (
        <Toolbar last>
          {props.tools}
          <FilterBox
            label="Filter"
            value={match}
            onChange={changeMatch}
            inputRef={filterInput}
            onLeave={enterRows}
          />
          <span class="spacer" />
          {!isTree && model.head && (
            <span class="muted number">{formatCounted(model.count, 'row')}</span>
          )}
          <IconButton icon="columns" label="Columns and sorting" onClick={columnMenu} />
          <IconButton icon="download" label="Save as CSV" onClick={saveCsv} />
        </Toolbar>
      )}
      <div
        ref={view.scroller}
        role={isTree ? 'treegrid' : 'grid'}
        class={model.count ? 'table-scroller' : 'table-scroller no-rows'}
        aria-label={name}
        aria-rowcount={model.count + 1}
        aria-activedescendant={cursor >= 0 ? cursorId : undefined}
        tabIndex={model.count ? 0 : -1}
        style={{
          '--columns': columns.shown.map((column) => `${column.widthPx}px`).join(' '),
          '--width': `${columns.shown.reduce((sum, column) => sum + column.widthPx, 0)}px`,
        }}
        onScroll={view.onScroll}
        onWheel={view.onWheel}
        onKeyDown={onKeyDown}
      >
        <div role="row" class="table-header" style={{ height: ROW_PX }} onContextMenu={columnMenu}>
          {columns.shown.map((column) => (
            <HeaderCell
              key={column.key}
              column={column}
              sort={sort}
              onSort={setSort}
              onResize={columns.resize}
            />
          ))}
        </div>
        <div role="rowgroup" class="table-body" style={{ height: view.heightPx }}>
          {indexes.map(renderRow)}
        </div>
      </div>
      {isEmpty && <Absence model={model} match={match} text={props.emptyText} />}
      {model.error !== undefined && <Failure message={model.error} onRetry={retry} />}
      {notes.length > 0 && <p class="table-notes">{notes.join(' ')}</p>}
      {model.loading && <Progress onCancel={() => model.cancel?.()} />}
    </div>
  );
}
