// What a row stands for, from the columns that views use for links.
import type { Row } from '../api/types';
import { TIMED_KINDS, type Selection, type TimedKind } from '../state/selection';

/** For rows with thread_id, start and duration; and event_id, if their kind has ids. */
export function timedLink(kind: TimedKind): (row: Row) => Selection | null {
  return ({ thread_id: lane, start, duration, event_id: id }) =>
    typeof lane === 'number' && typeof start === 'number'
      ? {
          kind,
          lane,
          start,
          duration: Number(duration ?? 0),
          id: TIMED_KINDS[kind].hasId ? Number(id ?? 0) : 0,
        }
      : null;
}

export function counterLink(row: Row): Selection | null {
  return timedLink('counter')({ start: row.start, thread_id: row.counter_id });
}

export function functionLink({ function_id: id }: Row): Selection | null {
  return typeof id === 'number' ? { kind: 'function', id } : null;
}
