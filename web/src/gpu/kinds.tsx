// The GPU's entries in the panel under the timeline.
import { useEffect, useState } from 'preact/hooks';
import { ns } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Kind, KindProps } from '../range/kind';
import { plainKind } from '../range/kinds/plain';
import { ViewTable } from '../range/SummaryOrItems';
import { sameSelection } from '../state/selection';
import { useStore } from '../state/store';
import { Table } from '../table/Table';
import { GpuAllocations } from './GpuMemory';
import { fenceLink, gpuLink } from './links';

export const GPU_KINDS: readonly Kind[] = [
  plainKind({
    label: 'GPU work',
    summary: 'gpu-queues',
    items: 'gpu-work',
    kind: 'gpu-work',
    link: gpuLink,
  }),
  plainKind({
    label: 'GPU events',
    summary: 'gpu-events',
    items: 'gpu-event-list',
    kind: 'gpu-event',
    link: gpuLink,
  }),
  {
    value: 'fences',
    label: 'Fences',
    Content: ({ within }) => (
      <Table
        name="Fences"
        source={{ view: 'fences', options: within, kind: 'fence' }}
        link={fenceLink}
      />
    ),
  },
  {
    value: 'gpu-engines',
    label: 'GPU engines',
    Content: ({ within }) => <ViewTable name="GPU engines" view="gpu-engines" options={within} />,
  },
  { value: 'gpu-memory', label: 'GPU memory', Content: GpuAllocations },
];

/** A long range is listed in part: from its start, or else from the selection. */
function GpuOrder({ within }: KindProps) {
  const [match, setMatch] = useState('');
  const [openTo, setOpenTo] = useState<string>();
  const order = useView('gpu-order', { ...within, match, 'open-to': openTo });
  const { data, loading } = order;
  const selection = useStore((state) => state.selection);
  useEffect(() => {
    if (loading || (selection?.kind !== 'gpu-work' && selection?.kind !== 'gpu-event')) return;
    if (!data?.rows.some((row) => sameSelection(gpuLink(row), selection))) {
      setOpenTo(ns(selection.start));
    }
  }, [selection, data, loading]);
  return (
    <Loaded from={order}>
      {(rows) => (
        <Table name="GPU Order" source={rows} link={gpuLink} openDepth={1} onFilter={setMatch} />
      )}
    </Loaded>
  );
}

export const gpuOrder: Kind = { value: 'gpu-order', label: 'GPU Order', Content: GpuOrder };
