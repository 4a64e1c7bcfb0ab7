// The kinds that are one view as a summary and another as items.
import type { TimedKind } from '../../state/selection';
import { counterLink, timedLink } from '../../table/links';
import { Table, type TableProps } from '../../table/Table';
import type { Kind } from '../kind';
import { SummaryOrItems, ViewTable } from '../SummaryOrItems';

interface Plain {
  label: string;
  summary: string;
  /** A view made with src/analysis/listing.h. */
  items: string;
  kind: TimedKind;
  link?: TableProps['link'];
}

export function plainKind({ label, summary, items, kind, link = timedLink(kind) }: Plain): Kind {
  return {
    value: summary,
    label,
    Content: ({ within }) => (
      <SummaryOrItems
        summary={<ViewTable name={`${label} in all`} view={summary} options={within} link={link} />}
        items={<Table name={label} source={{ view: items, options: within, kind }} link={link} />}
      />
    ),
  };
}

export const events = plainKind({
  label: 'Events',
  summary: 'events',
  items: 'event-list',
  kind: 'event',
});

export const scheduling = plainKind({
  label: 'Context switches',
  summary: 'threads',
  items: 'state-list',
  kind: 'state',
});

export const markers = plainKind({
  label: 'Markers',
  summary: 'markers',
  items: 'marker-list',
  kind: 'marker',
});

export const counters = plainKind({
  label: 'Counters',
  summary: 'counters',
  items: 'counter-list',
  kind: 'counter',
  link: counterLink,
});
