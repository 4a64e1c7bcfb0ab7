// Where a row of the summary leads.
import type { Row } from '../api/types';
import type { Selection, TimeRange } from '../state/selection';
import { revealing, type Change } from '../state/store';
import { functionLink, timedLink } from '../table/links';

/** The most particular thing that the row names: an event, a wait, a range or a function. */
export function targetOf(row: Row): Selection | TimeRange | null {
  const element = timedLink(row.event_id == null ? 'state' : 'event')(row);
  if (element || typeof row.start !== 'number') return element ?? functionLink(row);
  return { from: row.start, to: row.start + Math.max(1, Number(row.duration ?? 0)) };
}

/** The summary is of the whole capture, so its links drop what narrows the timeline's lists. */
export function showing(target: Selection | TimeRange): Change {
  return { range: null, settings: { 'range.inside': undefined }, ...revealing(target) };
}
