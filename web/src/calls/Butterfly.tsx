// A function between its callers and its callees. A double click makes one of those the centre.
import { useMemo } from 'preact/hooks';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { TableData, ViewRow } from '../api/types';
import { SourceLink } from '../details/Source';
import { functionMenu } from '../stacks/function-menu';
import { select } from '../state/store';
import { functionLink } from '../table/links';
import { Table } from '../table/Table';
import { formatCounted, formatDuration } from '../ui/format';
import { showMenu } from '../ui/Menu';
import { Empty } from '../ui/Notice';
import { useCompositeOption } from './composites';

type WingRow = ViewRow<
  'butterfly',
  'role' | 'function' | 'signature' | 'calls' | 'inclusive' | 'exclusive'
> & { role: 'caller' | 'function' | 'callee' };

const WINGS = {
  caller: { title: 'Callers', absence: 'No hooked function calls it.' },
  callee: { title: 'Callees', absence: 'It calls no hooked function.' },
} as const;

function Wing({ all, role }: { all: TableData<WingRow>; role: keyof typeof WINGS }) {
  const { title, absence } = WINGS[role];
  const source = useMemo(
    () => ({
      ...all,
      rows: all.rows.filter((row) => row.role === role),
      columns: all.columns.map((column) =>
        column.key === 'function' ? { ...column, title } : column,
      ),
      notes: [],
    }),
    [all, role, title],
  );
  return (
    <div class="panel butterfly-wing">
      <Table
        name={title}
        source={source}
        columns={['function', 'calls', 'inclusive', 'inclusive_percent']}
        onActivate={(row) => select(functionLink(row))}
        emptyText={absence}
        compact
      />
    </div>
  );
}

function Centre({ row }: { row: WingRow }) {
  return (
    <div class="butterfly-centre" onContextMenu={(event) => showMenu(event, functionMenu(row))}>
      <h3 class="clip" title={row.signature}>
        {row.function}
      </h3>
      <span class="muted spacer">
        {formatCounted(row.calls, 'call')} · {formatDuration(row.inclusive)} inclusive ·{' '}
        {formatDuration(row.exclusive)} exclusive
      </span>
      {row.file_id !== null && <SourceLink {...row} />}
    </div>
  );
}

/** With no id, of the captured function, or else the one with the most time of its own. */
export function Butterfly({ id }: { id: number | null }) {
  const wings = useView<WingRow>('butterfly', { 'function-id': id, ...useCompositeOption() });
  return (
    <Loaded from={wings}>
      {(all) => {
        const centre = all.rows.find(({ role }) => role === 'function');
        if (!centre) return <Empty title="No calls">{all.notes.join(' ')}</Empty>;
        return (
          <>
            <Centre row={centre} />
            <div class="panel butterfly-wings">
              <Wing all={all} role="caller" />
              <Wing all={all} role="callee" />
            </div>
          </>
        );
      }}
    </Loaded>
  );
}
