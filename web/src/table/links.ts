// What a row stands for, from the columns that views use for links.
import type { Row } from '../api/types';
import type { Selection, TimedKind } from '../state/selection';

/** For rows with thread_id, start and duration; and event_id, if they are events. */
export function timedLink(kind: TimedKind): (row: Row) => Selection | null {
  return ({ thread_id: lane, start, duration, event_id: id }) =>
    typeof lane === 'number' && typeof start === 'number'
      ? {
          kind,
          lane,
          start,
          duration: Number(duration ?? 0),
          id: kind === 'event' ? Number(id ?? 0) : 0,
        }
      : null;
}

export function functionLink({ function_id: id }: Row): Selection | null {
  return typeof id === 'number' ? { kind: 'function', id } : null;
}
