// The rows of the views of one metric.
import type { ViewRow } from '../api/types';
import type { TimedSelection } from '../state/selection';

/** The largest value that a row stands for. All null if that is not known. */
export type PeakFields = Pick<
  ViewRow<'metric-graph'>,
  'name' | 'start' | 'duration' | 'event_id' | 'thread_id' | 'counter_id' | 'queue_id'
> & { element: 'gpu-work' | 'gpu-event' | null };

export type GraphRow = ViewRow<'metric-graph', 'time' | 'span' | 'count' | 'min' | 'mean' | 'max'> &
  PeakFields;

export type BinRow = ViewRow<'metric-histogram', 'from' | 'to' | 'count' | 'percent'> & PeakFields;

export type StatsRow = ViewRow<
  'metric-stats',
  'count' | 'min' | 'mean' | 'median' | 'p95' | 'p99' | 'max'
> &
  PeakFields;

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
