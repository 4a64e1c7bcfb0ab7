// Describes batches, GPU events, fences and jobs; and what ties any element to them.
import './gpu.css';
import { selecting, type ElementRow, type Role } from '../details/element';
import { colorOf, Facts, Heading, RowLinks, Section } from '../details/parts';
import type { Props } from '../details/TimedDetails';
import { formatDuration, formatTime } from '../ui/format';
import { Link } from '../ui/Link';

const FENCE_KINDS: Record<string, string> = {
  fence: 'Fence',
  semaphore: 'Binary semaphore',
  timeline: 'Timeline semaphore',
  idle: 'A wait until the queue is idle',
};

const placeOf = ({ kind, name, thread }: ElementRow) =>
  kind === 'state' ? `${thread}, ${name}` : `${name}, on ${thread}`;

function peerOf({ rows }: Props, row: ElementRow): ElementRow | undefined {
  const next = rows[rows.indexOf(row) + 1];
  return next?.role === 'peer' ? next : undefined;
}

/** A link to the row if there is one, and else just the words. */
function Place({ row, or }: { row: ElementRow | undefined; or: string | null }) {
  return row ? (
    <Link to={selecting(row)} title={placeOf(row)}>
      {placeOf(row)}
    </Link>
  ) : (
    <>{or}</>
  );
}

function Fences({ title, role, ...props }: Props & { title: string; role: Role }) {
  const links = props.having(role);
  if (links.length === 0) return null;
  return (
    <Section title={title}>
      {links.map((link) => (
        <div key={link.id} class="fence-tie">
          <Link class="clip" to={selecting(link)} title={link.name}>
            #{link.id} {link.name}
          </Link>
          <span class="number muted" title="How long the waiter was held up">
            {link.stall ? formatDuration(link.stall) : 'no wait'}
          </span>
          <span class="fence-peer clip">
            <span class="muted">{role === 'waits' ? 'from ' : 'to '}</span>
            <Place
              row={peerOf(props, link)}
              or={role === 'waits' ? link.signalled_by : link.thread}
            />
          </span>
        </div>
      ))}
    </Section>
  );
}

export function GpuTies(props: Props) {
  return (
    <>
      <Fences {...props} title="Waits" role="waits" />
      <Fences {...props} title="Signals" role="signals" />
      <RowLinks
        title="Submitted"
        rows={props.having('submitted')}
        label={({ name }) => name}
        note={({ thread }) => thread}
      />
    </>
  );
}

export function QueueDetails(props: Props) {
  const { element, having } = props;
  const { kind, name, id, start, duration, self, thread, reason, truncated } = element;
  const [submit] = having('submit');
  const isBatch = kind === 'gpu-work';
  return (
    <>
      <Heading title={name} color={colorOf(element)} aside={formatDuration(duration)} />
      <Facts
        of={{
          Kind: isBatch ? `batch #${id}` : reason,
          Duration: formatDuration(duration),
          [isBatch ? 'Unlabelled' : 'Self']: self !== null && formatDuration(self),
          Start: formatTime(start),
          Queue: thread,
          'Submitted in': submit && <Place row={peerOf(props, submit)} or={submit.thread} />,
          'Submitted at': submit && formatTime(submit.start),
          Latency: isBatch && submit && formatDuration(submit.duration),
          Buffers: isBatch && submit?.value,
          Unfinished: truncated === 1 && 'Its end was not timed.',
        }}
      />
      <GpuTies {...props} />
      <RowLinks title="Inside" rows={having('parent').toReversed()} label={(row) => row.name} />
    </>
  );
}

export function FenceDetails({ element, having }: Props) {
  const { name, id, start, duration, stall, reason, signalled_by, thread } = element;
  return (
    <>
      <Heading title={name} aside={`#${id}`} />
      <Facts
        of={{
          Kind: FENCE_KINDS[reason ?? ''],
          'Signalled by': <Place row={having('signaller')[0]} or={signalled_by} />,
          'Signalled at': formatTime(start),
          Waiter: <Place row={having('waiter')[0]} or={thread} />,
          'Held up': stall ? formatDuration(stall) : 'No: the signal came first.',
          Resumed: `${formatDuration(duration)} after the signal`,
        }}
      />
    </>
  );
}

export function JobDetails({ element, having }: Props) {
  const { name, start, duration, execution, stall, thread } = element;
  const [submitter] = having('peer');
  return (
    <>
      <Heading title={name} color={colorOf(element)} aside={formatDuration(duration)} />
      <Facts
        of={{
          Engine: thread,
          Start: formatTime(start),
          Duration: formatDuration(duration),
          Busy: execution !== null && execution !== duration && formatDuration(execution),
          'Submitted in': submitter && <Place row={submitter} or={null} />,
          Latency: stall !== null && formatDuration(stall),
        }}
      />
    </>
  );
}
