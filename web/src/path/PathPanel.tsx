// The Critical Path panel: why an event took so long, as causes that add up, or step by step.
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row } from '../api/types';
import type { Kinds } from '../range/kind';
import { store, update, useSetting, useStore, viewportAround } from '../state/store';
import { Table } from '../table/Table';
import { explaining, useSubject } from './subject';

const ALL_LEVELS = 100;

/** Zooms to the row's longest stretch, and shows the process that it lies in. */
function show({ start, longest, duration, hidden_process_id: process }: Row): void {
  if (typeof start !== 'number') return;
  const range = { from: start, to: start + Number(longest ?? duration) };
  const { processes } = store.get();
  update({
    range,
    viewport: viewportAround(range),
    processes: typeof process === 'number' ? [...processes, process] : processes,
  });
}

function SubjectButtons() {
  const [chosen, choose] = useSetting('path.event', '');
  const selected = useStore(({ selection }) => (selection?.kind === 'event' ? selection.id : 0));
  return (
    <>
      <button
        disabled={!selected || String(selected) === chosen}
        onClick={() => update(explaining(selected), 'push')}
      >
        Explain the selected event
      </button>
      {chosen && <button onClick={() => choose('', 'push')}>Slowest frame</button>}
    </>
  );
}

function PathTable({ name, view, columns }: { name: string; view: string; columns?: string[] }) {
  return (
    <Loaded from={useView(view, useSubject())}>
      {(rows) => (
        <Table
          name={name}
          source={rows}
          columns={columns}
          openDepth={ALL_LEVELS}
          tools={<SubjectButtons />}
          onActivate={show}
          menu={(row) => [{ label: 'Show on the timeline', run: () => show(row) }]}
        />
      )}
    </Loaded>
  );
}

export const PATH_KINDS: Kinds = [
  {
    value: 'causes',
    label: 'Causes',
    Content: () => (
      <PathTable name="Causes" view="explain" columns={['what', 'duration', 'typical', 'thread']} />
    ),
  },
  {
    value: 'steps',
    label: 'Steps',
    Content: () => <PathTable name="Steps" view="critical-path" />,
  },
];
