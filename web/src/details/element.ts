// What the view "element" says about the selection, and the links that lead on from it.
import { ns } from '../api/client';
import { useView, type Loadable } from '../api/hooks';
import type { TableData } from '../api/types';
import { isTimed, type TimedKind, type TimedSelection } from '../state/selection';
import { store, useStore, type Change } from '../state/store';

/** src/analysis/timeline/element_scheduling.c, element_work.h and gpu.h say what the roles mean. */
export type Role =
  | 'element'
  | 'parent'
  | 'stall'
  | 'wait'
  | 'readier'
  | 'cause'
  | 'outgoing'
  | 'incoming'
  | 'submit'
  | 'submitted'
  | 'waits'
  | 'signals'
  | 'signaller'
  | 'waiter'
  | 'argument'
  | 'flow-in'
  | 'flow-out'
  | 'flow-peer'
  | 'source'
  | 'target'
  | 'run'
  | 'fiber'
  | 'peer';

export interface ElementRow extends TimedSelection {
  role: Role;
  /** For a state: "running", "ready" or "waiting". */
  name: string;
  thread: string | null;
  tid: number | null;
  process: string;
  process_id: number | null;
  visible: number;
  priority: number | null;
  affinity: string | null;
  color: number | null;
  execution: number | null;
  stall: number | null;
  self: number | null;
  truncated: number | null;
  value: number | null;
  cpu: number | null;
  stack_id: number | null;
  function: string | null;
  function_id: number | null;
  reason: string | null;
  system_call: string | null;
  woken_by: string | null;
  waker_thread_id: number | null;
  signalled_by: string | null;
  /** For a span: what the view "spans" takes to list it. */
  stream: string | null;
  /** For an arrow: the ids of the lanes at its ends. */
  from: number | null;
  to: number | null;
  /** An argument's value, or a log's level. */
  text: string | null;
}

export function useElement(): Loadable<TableData<ElementRow>> {
  const selection = useStore((state) => state.selection);
  const timed = isTimed(selection) ? selection : null;
  const options = timed && {
    kind: timed.kind,
    lane: timed.lane,
    start: ns(timed.start),
    id: timed.id,
  };
  return useView<ElementRow>(options && 'element', options ?? {});
}

/** The change that selects a row, and shows its process if that was hidden. */
export function selecting(row: ElementRow, kind: TimedKind = row.kind): Change {
  const { processes, lanes } = store.get();
  const { lane, start, duration, id, cpu, process_id } = row;
  const onCore =
    lanes === 'cores' && row.kind === 'state' && row.name === 'running' && cpu !== null;
  return {
    selection: onCore
      ? { kind: 'run', lane: cpu, start, duration, id }
      : { kind, lane, start, duration: kind === 'switch' ? 0 : duration, id },
    processes: row.visible || process_id === null ? processes : [...processes, process_id],
  };
}
