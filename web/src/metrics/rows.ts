// The rows of the views of one metric.
import type { TimedSelection } from '../state/selection';

/** The largest value that a row stands for. All null if that is not known. */
export interface PeakFields {
  name: string | null;
  start: number | null;
  duration: number | null;
  event_id: number | null;
  thread_id: number | null;
  counter_id: number | null;
  element: 'gpu-work' | 'gpu-event' | null;
  queue_id: number | null;
}

export interface GraphRow extends PeakFields {
  time: number;
  span: number;
  count: number;
  min: number;
  mean: number;
  max: number;
}

export interface BinRow extends PeakFields {
  from: number;
  to: number;
  count: number;
  percent: number;
}

export type StatsRow = PeakFields &
  Record<'count' | 'min' | 'mean' | 'median' | 'p95' | 'p99' | 'max', number> & {
    over_budget: number | null;
  };

export function peakOf(row: PeakFields): TimedSelection | null {
  if (row.start === null) return null;
  return {
    kind: row.element ?? (row.counter_id === null ? 'event' : 'counter'),
    lane: row.queue_id ?? row.counter_id ?? row.thread_id ?? 0,
    start: row.start,
    duration: row.duration ?? 0,
    id: row.event_id ?? 0,
  };
}
