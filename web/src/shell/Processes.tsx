// Manage Visible Processes: the button in the toolbar, and its dialog.
import { useState } from 'preact/hooks';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row } from '../api/types';
import { useElement } from '../details/element';
import { store, update, useStore } from '../state/store';
import { Table } from '../table/Table';
import { Dialog } from '../ui/Dialog';
import { Icon } from '../ui/Icon';
import { useKeys } from '../ui/keys';

function ProcessesDialog({ onClose }: { onClose: () => void }) {
  // Asked for the title alone, so that the dialog can mend a URL that names no process.
  const processes = useView('processes', { 'process-id': null });
  const [chosen, setChosen] = useState<ReadonlySet<number>>(new Set(store.get().processes));
  const [listed, setListed] = useState<readonly Row[]>([]);
  const selectedProcess = useElement().data?.rows[0]?.process_id;
  const others = (rows: readonly Row[]) =>
    rows.filter((row) => !row.is_title).map((row) => Number(row.process_id));

  const toggle = (row: Row) => {
    const next = new Set(chosen);
    for (const id of others([row])) if (!next.delete(id)) next.add(id);
    setChosen(next);
  };
  const apply = () => {
    const all = others(processes.data?.rows ?? []);
    const hidesSelection = all.some((id) => id === selectedProcess && !chosen.has(id));
    update({
      processes: all.filter((id) => chosen.has(id)),
      ...(hidesSelection && { selection: null }),
    });
    onClose();
  };
  const name = (row: Row) => (
    <label class="check-cell" onDblClick={(event) => event.stopPropagation()}>
      <input
        type="checkbox"
        tabIndex={-1}
        checked={!!row.is_title || chosen.has(Number(row.process_id))}
        disabled={!!row.is_title}
        onChange={() => toggle(row)}
      />
      {row.process}
      {!!row.is_title && (
        <span class="tag" title="The title is always visible">
          title
        </span>
      )}
    </label>
  );

  const footer = (
    <>
      <button onClick={() => setChosen(new Set([...chosen, ...others(listed)]))}>
        Add all listed
      </button>
      <button onClick={() => setChosen(new Set())}>Title only</button>
      <span class="spacer" />
      <button onClick={onClose}>Cancel</button>
      <button class="primary" disabled={!processes.data} onClick={apply}>
        Apply
      </button>
    </>
  );
  return (
    <Dialog
      title="Manage Visible Processes"
      width={720}
      height={460}
      footer={footer}
      onClose={onClose}
    >
      <Loaded from={processes}>
        {(data) => (
          <Table
            name="Processes"
            source={data}
            columns={['process', 'ppid', 'threads', 'command']}
            cells={{ process: name }}
            onActivate={toggle}
            onListed={setListed}
            autoFocus
          />
        )}
      </Loaded>
    </Dialog>
  );
}

export function ProcessesButton() {
  const count = useStore((state) => state.processes.length) + 1;
  const [open, setOpen] = useState(false);
  useKeys('Viewer', [
    { keys: ['p'], description: 'Manage visible processes', run: () => setOpen(true) },
  ]);
  return (
    <>
      <button title="Manage Visible Processes (P)" onClick={() => setOpen(true)}>
        <Icon name="processes" />
        Processes
        <span class="tag">{count}</span>
      </button>
      {open && <ProcessesDialog onClose={() => setOpen(false)} />}
    </>
  );
}
