// The captures in the viewer's folder, and what this machine lets a capture have.
import { useMemo } from 'preact/hooks';
import { fetchTable } from '../api/client';
import { useLoad } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row, TableData } from '../api/types';
import { useObservable } from '../state/observable';
import { Table } from '../table/Table';
import { Card } from '../ui/Card';
import { Icon } from '../ui/Icon';
import { useChecks } from './access';
import { homeUrl, openFile, showTrouble, taken } from './live';

function RecentTable({ data }: { data: TableData }) {
  const open = ({ name }: Row) => void openFile(String(name)).catch(showTrouble);
  const cells = useMemo(
    () => ({
      name: (row: Row) => (
        <button class="link clip" tabIndex={-1} onClick={() => open(row)}>
          {row.name}
        </button>
      ),
    }),
    [],
  );
  return (
    <Table
      name="Recent captures"
      source={data}
      cells={cells}
      onActivate={open}
      emptyText="None yet. Launch or attach to a title to take one."
    />
  );
}

export function Recent({ folder }: { folder: string }) {
  const count = useObservable(taken).length;
  const recent = useLoad(String(count), (signal) => fetchTable(homeUrl('recent'), signal));
  return (
    <Card
      title="Recent captures"
      class="home-list"
      tools={<span class="muted clip">{folder}</span>}
    >
      <Loaded from={recent}>{(data) => <RecentTable data={data} />}</Loaded>
    </Card>
  );
}

export function Doctor() {
  const checks = useChecks();
  return (
    <Card title="What can be captured here">
      <Loaded from={checks}>
        {({ rows, notes }) => (
          <div class="doctor scroll">
            {rows.map(({ check, ok, detail }) => (
              <p key={check} class={ok ? '' : 'lacking'}>
                <Icon name={ok ? 'check' : 'warning'} />
                <span>{check}</span>
                <span class="muted">{detail}</span>
              </p>
            ))}
            {notes.map((note) => (
              <aside key={note}>{note}</aside>
            ))}
          </div>
        )}
      </Loaded>
    </Card>
  );
}
