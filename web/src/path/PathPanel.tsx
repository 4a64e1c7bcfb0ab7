// The Critical Path panel: why an event took so long, as causes that add up, or step by step.
import type { ComponentChildren } from 'preact';
import { fetchView } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row } from '../api/types';
import type { Kinds } from '../range/kind';
import { store, update, useSetting, useStore, viewportAround } from '../state/store';
import { Table } from '../table/Table';
import { scrollingTo } from '../timeline/follow';
import { explaining, useSubject } from './subject';

const ALL_LEVELS = 100;

/** Zooms to the row's longest stretch, and shows the lane and the process that it lies in. A cause
 * of many short stretches gets a viewport as long as their sum. */
function show({ start, longest, duration, thread_id, hidden_process_id: process }: Row): void {
  if (typeof start !== 'number') return;
  const range = { from: start, to: start + Number(longest ?? duration) };
  const margin = Math.max(0, Math.round((Number(duration) - (range.to - range.from)) / 2));
  const { processes } = store.get();
  update({
    tab: 'timeline',
    ...(thread_id ? scrollingTo('thread', thread_id) : {}),
    ...(range.to > range.from && { range }),
    viewport: viewportAround({ from: range.from - margin, to: range.to + margin }),
    processes: typeof process === 'number' ? [...processes, process] : processes,
  });
}

/** Makes the slowest frame the subject, and brings its path on screen. */
async function explainSlowest(): Promise<void> {
  update({ settings: { 'path.event': undefined } }, 'push');
  const [frame] = (await fetchView('explain', { limit: 1 })).rows;
  if (typeof frame?.start !== 'number') return;
  update({
    viewport: viewportAround({ from: frame.start, to: frame.start + Number(frame.duration) }),
  });
}

function SubjectButtons() {
  const [chosen] = useSetting('path.event', '');
  const selected = useStore(({ selection }) => (selection?.kind === 'event' ? selection.id : 0));
  return (
    <>
      <button
        disabled={!selected || String(selected) === chosen}
        onClick={() => update(explaining(selected), 'push')}
      >
        Explain the selected event
      </button>
      {/* If the server fails, the table says so. */}
      {chosen && (
        <button onClick={() => void explainSlowest().catch(() => undefined)}>Slowest frame</button>
      )}
    </>
  );
}

interface PathTableProps {
  name: string;
  view: string;
  columns?: string[];
  /** These two replace the panel's own subject, and its buttons that choose one. */
  eventId?: number;
  tools?: ComponentChildren;
}

function PathTable({ name, view, columns, eventId, tools }: PathTableProps) {
  const subject = useSubject();
  return (
    <Loaded from={useView(view, eventId ? { 'event-id': eventId } : subject)}>
      {(rows) => (
        <Table
          name={name}
          source={rows}
          columns={columns}
          openDepth={ALL_LEVELS}
          tools={eventId ? tools : <SubjectButtons />}
          onActivate={show}
          menu={(row) => [{ label: 'Show on the timeline', run: () => show(row) }]}
        />
      )}
    </Loaded>
  );
}

export function Causes(props: Pick<PathTableProps, 'eventId' | 'tools'>) {
  const columns = ['what', 'duration', 'typical', 'thread'];
  return <PathTable name="Causes" view="explain" columns={columns} {...props} />;
}

export const PATH_KINDS: Kinds = [
  {
    value: 'causes',
    label: 'Causes',
    Content: () => <Causes />,
  },
  {
    value: 'steps',
    label: 'Steps',
    Content: () => <PathTable name="Steps" view="critical-path" />,
  },
];
