// Makes the model for a table's source, and renders again when it changes.
import { useEffect, useMemo, useReducer, useRef } from 'preact/hooks';
import { viewUrl, type Options } from '../api/client';
import type { TableData } from '../api/types';
import type { TimedKind } from '../state/selection';
import { useStore } from '../state/store';
import type { Model, Order } from './model';
import { PagedModel } from './paged-model';
import { TreeModel, type TreeOptions } from './tree-model';

/** A view that the table fetches itself, a page at a time. */
export interface PagedSource {
  view: string;
  options?: Options;
  /** For a view made with src/analysis/listing.h: what its rows are, so that the selection can be
   * found on any page. */
  kind?: TimedKind;
}

export function useModel(
  source: TableData | PagedSource,
  { sort, match }: Order,
  treeOptions: Omit<TreeOptions, 'changed'>,
): [model: Model, retry: () => void] {
  const [, changed] = useReducer<number, void>((count) => count + 1, 0);
  const [attempt, retry] = useReducer<number, void>((count) => count + 1, 0);
  const latest = useRef<{ model?: Model; treeOptions: typeof treeOptions }>({ treeOptions });
  latest.current.treeOptions = treeOptions;
  useStore((state) => state.processes.join());

  const rows = 'view' in source ? viewUrl(source.view, source.options) : source;
  const kind = 'view' in source ? source.kind : undefined;
  const base = useMemo(() => {
    const options = { ...latest.current.treeOptions, changed };
    return typeof rows === 'string' ? { url: rows, attempt } : new TreeModel(rows, options);
  }, [rows, attempt, changed]);

  const model = useMemo((): Model => {
    if (!(base instanceof TreeModel)) {
      return new PagedModel(base.url, kind, { sort, match }, latest.current.model?.head, changed);
    }
    base.arrange({ sort, match });
    return base;
  }, [base, kind, sort, match, changed]);

  latest.current.model = model;
  useEffect(() => () => model.cancel?.(), [model]);
  return [model, retry];
}
