// The kinds of file I/O: operations, repeated reads, io_uring requests and drives.
import { StackTree } from '../../stacks/StackTree';
import { useChoice } from '../../state/store';
import { timedLink } from '../../table/links';
import { Table, type TableProps } from '../../table/Table';
import { Dropdown } from '../../ui/Choice';
import { Toolbar } from '../../ui/Toolbar';
import { useInsideEvent } from '../inside-event';
import type { Kind, KindProps } from '../kind';
import { SummaryOrItems, ViewTable } from '../SummaryOrItems';
import { plainKind } from './plain';

const SPLITS = [
  { value: 'file', label: 'By file' },
  { value: 'thread', label: 'By thread' },
  { value: 'event', label: 'By event' },
  { value: 'stack', label: 'By stack' },
] as const;
const WEIGHTS = [
  { value: 'time', label: 'Time' },
  { value: 'bytes', label: 'Bytes' },
  { value: 'calls', label: 'Calls' },
] as const;
const OPS = [
  { value: 'any', label: 'All operations' },
  { value: 'read', label: 'Reads' },
  { value: 'write', label: 'Writes' },
  { value: 'open', label: 'Opens' },
  { value: 'sync', label: 'Syncs' },
  { value: 'close', label: 'Closes' },
] as const;

const fileLink = timedLink('file');
const requestLink: TableProps['link'] = (row) =>
  timedLink('request')({ ...row, thread_id: row.ring_id });

function ByStack({ within }: KindProps) {
  const [weight, setWeight] = useChoice('io.weight', WEIGHTS);
  return (
    <StackTree
      name="File I/O by stack"
      setting="io"
      source="file-io"
      options={{ ...within, weight }}
      ungrouped
      tools={<Dropdown label="Weight" options={WEIGHTS} value={weight} onChange={setWeight} />}
    />
  );
}

function Totals({ within }: KindProps) {
  const [by, setBy] = useChoice('io.by', SPLITS);
  const [inside, choice] = useInsideEvent('io', within);
  const options = { ...within, ...inside };
  return (
    <>
      <Toolbar>
        <Dropdown label="Add up" options={SPLITS} value={by} onChange={setBy} />
        {choice}
      </Toolbar>
      {by === 'stack' ? (
        <ByStack within={options} />
      ) : (
        <ViewTable
          name="File I/O in all"
          view="file-io"
          options={{ ...options, by }}
          link={fileLink}
        />
      )}
    </>
  );
}

function Operations({ within }: KindProps) {
  const [op, setOp] = useChoice('io.op', OPS);
  return (
    <Table
      name="File I/O"
      source={{ view: 'file-io-list', options: { ...within, op }, kind: 'file' }}
      link={fileLink}
      tools={<Dropdown label="Operation" options={OPS} value={op} onChange={setOp} />}
    />
  );
}

function viewKind(view: string, label: string, link?: TableProps['link']): Kind {
  return {
    value: view,
    label,
    Content: ({ within }) => <ViewTable name={label} view={view} options={within} link={link} />,
  };
}

export const FILE_IO_KINDS: readonly Kind[] = [
  {
    value: 'file-io',
    label: 'File I/O',
    Content: (props) => (
      <SummaryOrItems summary={<Totals {...props} />} items={<Operations {...props} />} />
    ),
  },
  viewKind('repeated-reads', 'Repeated reads', fileLink),
  plainKind({
    label: 'io_uring requests',
    summary: 'rings',
    items: 'ring-list',
    kind: 'request',
    link: requestLink,
  }),
  viewKind('drives', 'Drives'),
];
