// The Summary's card of what is worth making faster.
import './predict.css';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row } from '../api/types';
import { update } from '../state/store';
import { Table } from '../table/Table';
import { Card } from '../ui/Card';
import { Empty } from '../ui/Notice';
import { canPredict, shownWhatIf } from './menu';

const COLUMNS = ['name', 'kind', 'gain', 'least_gain', 'most_gain', 'saved', 'cpu_percent'];

function show({ kind, name }: Row): void {
  if (kind === 'function' || kind === 'event') shownWhatIf.set({ kind, name: String(name) });
  else update({ tab: 'locks' }, 'push');
}

export function SpeedupsCard({ waits }: { waits: boolean }) {
  const speedups = useView(waits ? null : 'speedups', { limit: 8 });
  const name = (row: Row) => (
    <button class="link clip" tabIndex={-1} onClick={() => show(row)}>
      {row.name}
    </button>
  );
  // An exported page has the server's refusal as the note of a table without columns.
  const refusal = speedups.data?.columns.length === 0 ? speedups.data.notes[0] : speedups.error;
  return (
    <Card
      title="Worth making faster"
      class="listing wide"
      tools={<span class="muted clip">The predicted gain if each took half its time.</span>}
    >
      {refusal ? (
        <Empty title="No prediction">{refusal}</Empty>
      ) : (
        <Loaded from={speedups}>
          {(data) => (
            <Table
              name="Worth making faster"
              source={data}
              columns={COLUMNS}
              {...(canPredict() && { onActivate: show, cells: { name } })}
              compact
            />
          )}
        </Loaded>
      )}
    </Card>
  );
}
