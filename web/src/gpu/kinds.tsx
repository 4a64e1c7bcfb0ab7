// The GPU's entries in the panel under the timeline.
import type { Kind } from '../range/kind';
import { plainKind } from '../range/kinds/plain';
import { ViewTable } from '../range/SummaryOrItems';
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

export const gpuOrder: Kind = {
  value: 'gpu-order',
  label: 'GPU Order',
  Content: ({ within }) => (
    <ViewTable name="GPU Order" view="gpu-order" options={within} link={gpuLink} openDepth={1} />
  ),
};
