// The Summary tab: where to look first, and the evidence. All that it says comes from views.
import './summary.css';
import type { Options } from '../api/client';
import { useView, type Loadable } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row, TableData } from '../api/types';
import { gpuLink } from '../gpu/links';
import { showingFrame } from '../path/subject';
import { SpeedupsCard } from '../predict/SpeedupsCard';
import type { Selection } from '../state/selection';
import { update, type State } from '../state/store';
import { functionLink, timedLink } from '../table/links';
import { Table } from '../table/Table';
import { scrollingTo } from '../timeline/follow';
import { Card } from '../ui/Card';
import { formatCount } from '../ui/format';
import { Icon } from '../ui/Icon';
import { Link } from '../ui/Link';
import { Empty } from '../ui/Notice';
import { Crash } from './Crash';
import { FrameGraph } from './FrameGraph';
import { showing, targetOf } from './links';

interface Listing {
  title: string;
  view: string;
  options?: Options;
  /** The first is a link. */
  columns: readonly [string, ...string[]];
  /** What a row stands for. */
  link?: (row: Row) => Selection | null;
  /** The timeline's lanes, for rows that lead to those and not to an element. */
  lanes?: State['lanes'];
  /** It spans the page if it has rows. */
  explains?: boolean;
  /** Its rows are frames. */
  ofFrames?: boolean;
  /** It is left out if it has no rows. */
  optional?: boolean;
}

const LISTINGS: readonly Listing[] = [
  {
    title: 'Hitches',
    view: 'hitches',
    options: { limit: 6 },
    columns: ['name', 'duration', 'typical', 'cause_time', 'cause'],
    link: timedLink('event'),
    explains: true,
    ofFrames: true,
  },
  {
    title: 'Slowest frames',
    view: 'frames',
    options: { limit: 8 },
    columns: ['name', 'duration', 'execution', 'spent_on'],
    ofFrames: true,
    link: timedLink('event'),
  },
  {
    title: 'Longest waits',
    view: 'stalls',
    options: { limit: 8, 'in-frames': true },
    columns: ['thread', 'duration', 'reason', 'function', 'woken_by'],
    link: timedLink('state'),
  },
  {
    title: 'Top functions',
    view: 'functions',
    options: { limit: 10 },
    columns: ['function', 'module', 'exclusive_percent', 'inclusive_percent'],
    link: functionLink,
  },
  {
    title: 'Events by their own time',
    view: 'events',
    options: { limit: 10, sort: '-self' },
    columns: ['format', 'count', 'self', 'p50', 'max'],
    link: timedLink('event'),
  },
  {
    title: 'Files',
    view: 'file-io',
    options: { limit: 8 },
    columns: ['name', 'time', 'read_bytes', 'written_bytes', 'duration'],
    link: timedLink('file'),
    optional: true,
  },
  {
    title: 'GPU queues',
    view: 'gpu-queues',
    columns: ['queue', 'batches', 'busy', 'busy_percent', 'overlapped', 'mean_latency'],
    link: gpuLink,
    optional: true,
  },
  {
    title: 'GPU events',
    view: 'gpu-events',
    options: { limit: 8 },
    columns: ['format', 'queue', 'count', 'total', 'p50', 'duration'],
    link: gpuLink,
    optional: true,
  },
  {
    title: 'Threads',
    view: 'threads',
    options: { limit: 200 },
    columns: ['thread', 'running', 'running_percent', 'ready', 'waiting', 'samples', 'events'],
    lanes: 'threads',
  },
  {
    title: 'Cores',
    view: 'cores',
    columns: ['cpu', 'running', 'running_percent', 'busy', 'busy_percent'],
    lanes: 'cores',
  },
];

function ListingCard({
  title,
  view,
  options,
  columns,
  link,
  lanes,
  explains,
  ofFrames,
  optional,
  waits,
}: Listing & { waits: boolean }) {
  const listing = useView(waits ? null : view, options);
  const { rows = [], total = 0 } = listing.data ?? {};
  const destination = (row: Row) => {
    const target = link?.(row);
    if (target && ofFrames) return showingFrame(target, row.cause_thread_id);
    if (target) return showing(target);
    if (lanes === 'cores') return { ...scrollingTo('core', row.cpu), range: null };
    return lanes ? { ...scrollingTo('thread', row.thread_id), range: null } : { tab: 'timeline' };
  };
  const asLink = (row: Row) => (
    <Link to={destination(row)} tabIndex={-1}>
      {row[columns[0]]}
    </Link>
  );
  const tools = total > rows.length && (
    <span class="muted">
      {rows.length} of {formatCount(total)}
    </span>
  );
  if (explains && listing.data?.rows.length === 0) return null;
  if (optional && rows.length === 0) return null;
  const look = explains ? 'wide' : listing.data?.rows.length === 0 ? 'lacking' : '';
  return (
    <Card title={title} class={`listing ${look}`} tools={tools}>
      <Loaded from={listing}>
        {(data) => (
          <Table
            name={title}
            source={data}
            columns={columns}
            link={link}
            onActivate={(row) => update(destination(row))}
            cells={{ [columns[0]]: asLink }}
            compact
          />
        )}
      </Loaded>
    </Card>
  );
}

function Finding({ row }: { row: Row }) {
  const target = targetOf(row);
  return (
    <li>
      <Link to={target ? showing(target) : { tab: 'timeline' }}>
        <span class="spacer">{row.text}</span>
        {target && <span class="finding-action">Show</span>}
        <Icon name="right" />
      </Link>
    </li>
  );
}

export function Warnings() {
  const warnings = useView('warnings');
  return (
    <ul class="warnings" aria-label="Warnings" aria-busy={warnings.loading}>
      {(warnings.error ? [{ text: warnings.error }] : warnings.data?.rows)?.map((row, index) => (
        <li key={index}>
          <Icon name="warning" />
          <span>{row.text}</span>
        </li>
      ))}
    </ul>
  );
}

function Findings({ findings }: { findings: Loadable<TableData> }) {
  return (
    <Card title="Where to look first" class="findings">
      <Loaded from={findings}>
        {({ rows, notes }) =>
          rows.length === 0 ? (
            <Empty title="Nothing stands out">{notes.join(' ')}</Empty>
          ) : (
            <ol>
              {rows.map((row, index) => (
                <Finding key={index} row={row} />
              ))}
            </ol>
          )
        }
      </Loaded>
      {(findings.data ?? !findings.loading) && <Warnings />}
    </Card>
  );
}

export function Facts({ title = 'Capture', view = 'facts', options = {} as Options }) {
  return (
    <Card title={title} class="facts">
      <Loaded from={useView(view, options)}>
        {({ rows }) => (
          <dl>
            {rows.map(({ fact, value }, index) => (
              <div key={index}>
                <dt>{fact}</dt>
                <dd title={String(value)}>{value}</dd>
              </div>
            ))}
          </dl>
        )}
      </Loaded>
    </Card>
  );
}

export function SummaryTab() {
  const findings = useView('findings');
  // On a huge capture the lists would hold up the first screen.
  const waits = findings.loading && !findings.data;
  const cards = LISTINGS.map((listing) => (
    <ListingCard key={listing.view} {...listing} waits={waits} />
  ));
  return (
    <div class="scroll page">
      <div class="summary">
        <Crash />
        <div class="wide summary-top">
          <Findings findings={findings} />
          <Facts />
        </div>
        <FrameGraph />
        {cards.slice(0, 1)}
        <SpeedupsCard waits={waits} />
        {cards.slice(1)}
      </div>
    </div>
  );
}
