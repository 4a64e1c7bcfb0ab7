// Describes a file operation or an io_uring request.
import { ns } from '../api/client';
import { useView } from '../api/hooks';
import type { ViewRow } from '../api/types';
import { formatBytes, formatCount, formatDuration, formatTime } from '../ui/format';
import { CallStack } from './CallStack';
import { colorOf, Facts, Heading, RowLinks, Section } from './parts';
import type { Props } from './TimedDetails';

/** A row of either view; it lacks the other's columns. */
type Operation = ViewRow<'file-io-list', 'start' | 'disk_bytes'> &
  ViewRow<'ring-list'> & { source: 'cache' | 'disk' | null };

const SOURCES = { cache: 'The page cache', disk: 'The disk' };

function operationFacts(of: Operation) {
  return {
    Path: of.path !== null && <code>{of.path}</code>,
    Deleted: of.deleted === 1 && 'The file no longer had this path.',
    Call: of.call,
    Problem: of.problem,
    Offset: of.offset !== null && formatCount(of.offset),
    Size: of.bytes !== null && formatBytes(of.bytes),
    'Asked for': of.size !== null && of.size !== of.bytes && formatBytes(of.size),
    'Read from': of.source !== null && SOURCES[of.source],
    'Asked of the drive': of.disk_bytes > 0 && formatBytes(of.disk_bytes),
    Ring: of.ring_id,
    File: of.registered === 1 && 'Registered with the ring',
    'Batch of': of.batch_size,
    'Queue depth': of.queue_depth,
  };
}

export function FileDetails({ element, having }: Props) {
  const { kind, name, lane, start, duration, thread, stack_id } = element;
  const operation = useView<Operation>(kind === 'file' ? 'file-io-list' : 'ring-list', {
    from: ns(start),
    to: ns(start),
  }).data?.rows.find((row) => row.start === start && row.thread_id === lane);
  return (
    <>
      <Heading title={name} color={colorOf(element)} aside={formatDuration(duration)} />
      <Facts
        of={{
          Duration: formatDuration(duration),
          Start: formatTime(start),
          Thread: thread,
          ...(operation && operationFacts(operation)),
        }}
      />
      <Section title="Call stack">
        <CallStack key={stack_id} id={stack_id} />
      </Section>
      <RowLinks title="Inside" rows={having('parent').toReversed()} label={(row) => row.name} />
    </>
  );
}
