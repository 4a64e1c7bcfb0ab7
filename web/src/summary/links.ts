// Where a row of the summary leads.
import type { Row } from '../api/types';
import type { Selection, TimeRange } from '../state/selection';
import { functionLink, timedLink } from '../table/links';

/** The most particular thing that the row names: an event, a wait, a range or a function. */
export function targetOf(row: Row): Selection | TimeRange | null {
  const element = timedLink(row.event_id == null ? 'state' : 'event')(row);
  if (element || typeof row.start !== 'number') return element ?? functionLink(row);
  return { from: row.start, to: row.start + Math.max(1, Number(row.duration ?? 0)) };
}
