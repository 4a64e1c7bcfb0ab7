// A kind for each shown stream that has lanes in the capture.
import type { Row } from '../../api/types';
import { timedLink } from '../../table/links';
import { Table } from '../../table/Table';
import type { LaneFacts } from '../../timeline/layout';
import type { Kind } from '../kind';

const link = (row: Row) =>
  timedLink('span')({ ...row, thread_id: row.lane_id, event_id: row.span_id });

function spanKind(stream: string): Kind {
  const label = stream.charAt(0).toUpperCase() + stream.slice(1).replaceAll('_', ' ');
  return {
    value: stream,
    label,
    Content: ({ within }) => (
      <Table
        name={label}
        source={{ view: 'spans', options: { ...within, stream }, kind: 'span' }}
        link={link}
      />
    ),
  };
}

export function spanKinds(lanes: readonly LaneFacts[]): Kind[] {
  const streams = lanes.flatMap(({ track, stream }) => (track === 'spans' && stream ? stream : []));
  return [...new Set(streams)].map(spanKind);
}
