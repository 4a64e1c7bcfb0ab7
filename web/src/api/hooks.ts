// Data for components: loaded when its inputs change, and cancelled when no longer wanted.
import { useEffect, useRef, useState } from 'preact/hooks';
import { useStore } from '../state/store';
import { fetchTable, messageOf, viewUrl, type Options } from './client';
import type { Row, TableData, ViewName, ViewRow } from './types';

export interface Loadable<T> {
  /** While `loading`, this is still the answer to the previous request. */
  data: T | undefined;
  loading: boolean;
  error: string | undefined;
  cancel: () => void;
  retry: () => void;
}

interface Outcome<T> {
  request: string | null;
  data?: T;
  error?: string;
}

/** Calls `load` whenever `key` changes. A null key asks for nothing. */
export function useLoad<T>(
  key: string | null,
  load: (signal: AbortSignal) => Promise<T>,
): Loadable<T> {
  const [attempt, setAttempt] = useState(0);
  const [outcome, setOutcome] = useState<Outcome<T>>({ request: null });
  const latest = useRef({ load, running: new AbortController() });
  latest.current.load = load;
  const request = key === null ? null : `${attempt} ${key}`;

  useEffect(() => {
    if (request === null) {
      setOutcome((old) => (old.request === null ? old : { request }));
      return;
    }
    const running = (latest.current.running = new AbortController());
    const finish = (result: Outcome<T>) => running.signal.aborted || setOutcome(result);
    latest.current.load(running.signal).then(
      (data) => finish({ request, data }),
      (error: unknown) => finish({ request, error: messageOf(error) }),
    );
    return () => running.abort();
  }, [request]);

  const current = outcome.request === request;
  return {
    data: request === null ? undefined : outcome.data,
    loading: request !== null && !current,
    error: current ? outcome.error : undefined,
    cancel: () => {
      latest.current.running.abort();
      setOutcome({ request, error: 'Cancelled.' });
    },
    retry: () => setAttempt(attempt + 1),
  };
}

/** A view of the open capture, which follows the visible processes. The options need not be
 * memoised. A null view asks for nothing. */
export function useView<V extends ViewName>(
  view: V | null,
  options?: Options,
): Loadable<TableData<ViewRow<V>>>;
export function useView<R = Row>(view: string | null, options?: Options): Loadable<TableData<R>>;
export function useView<R>(view: string | null, options?: Options): Loadable<TableData<R>> {
  useStore((state) => state.processes.join());
  const url = view === null ? null : viewUrl(view, options);
  return useLoad(url, (signal) => fetchTable<R>(url ?? '', signal));
}
