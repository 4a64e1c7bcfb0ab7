// CPU Order: each thread's events as a tree. Deep levels of a long range come when they are opened.
import { useEffect, useMemo, useState } from 'preact/hooks';
import { fetchView } from '../../api/client';
import { useView } from '../../api/hooks';
import { Loaded } from '../../api/Loaded';
import type { Row } from '../../api/types';
import { useStore } from '../../state/store';
import { timedLink } from '../../table/links';
import { Table } from '../../table/Table';
import type { Kind, KindProps } from '../kind';

function CpuOrder({ within }: KindProps) {
  const [match, setMatch] = useState('');
  const [openTo, setOpenTo] = useState<number>();
  const order = useView('cpu-order', { ...within, match, 'open-to': openTo });
  const { data, loading } = order;
  const listed = useMemo(() => new Set(data?.rows.map((row) => row.event_id)), [data]);
  const selected = useStore(({ selection }) => (selection?.kind === 'event' ? selection.id : 0));
  useEffect(() => {
    if (selected && !loading && !listed.has(selected)) setOpenTo(selected);
  }, [selected, listed, loading]);

  const lazy = {
    has: (row: Row) => row.has_more === 1,
    load: async (row: Row) => {
      const { rows } = await fetchView('cpu-order', { 'event-id': row.event_id, levels: 1 });
      for (const child of rows) listed.add(child.event_id);
      return rows;
    },
  };
  return (
    <Loaded from={order}>
      {(rows) => (
        <Table
          name="CPU Order"
          source={rows}
          link={timedLink('event')}
          lazy={lazy}
          onFilter={setMatch}
        />
      )}
    </Loaded>
  );
}

export const cpuOrder: Kind = { value: 'cpu-order', label: 'CPU Order', Content: CpuOrder };
