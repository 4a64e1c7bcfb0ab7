// The title's memory: each allocator over time, and the allocations of a range.
import './memory.css';
import { useCapture } from '../api/captures';
import { during } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { ViewRow } from '../api/types';
import { GpuAllocations } from '../gpu/GpuMemory';
import type { TimeRange } from '../state/selection';
import { revealing, update, useChoice, useSetting, useStore } from '../state/store';
import { Dropdown, Segmented } from '../ui/Choice';
import { formatBytes, formatCount, formatTime } from '../ui/format';
import { Link } from '../ui/Link';
import { Banner, Empty } from '../ui/Notice';
import { Split } from '../ui/Split';
import { Allocations } from './Allocations';
import { MemoryGraphs } from './MemoryGraphs';

/** A row of the view "memory". */
type Allocator = ViewRow<
  'memory',
  'allocator' | 'allocations' | 'bytes' | 'not_freed' | 'not_freed_bytes' | 'peak_bytes'
>;

function Totals({ of }: { of: Allocator }) {
  const peak = formatBytes(of.peak_bytes);
  const entries = {
    Allocations: `${formatCount(of.allocations)} (${formatBytes(of.bytes)})`,
    'Not freed': `${formatCount(of.not_freed)} (${formatBytes(of.not_freed_bytes)})`,
    Peak:
      of.start === null ? (
        peak
      ) : (
        <Link to={revealing({ from: of.start, to: of.start })}>
          {peak} at {formatTime(of.start, 1e6)}
        </Link>
      ),
  };
  return (
    <dl class="memory-totals">
      {Object.entries(entries).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd data-total={name}>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function RangeChoice({ range }: { range: TimeRange | null }) {
  if (!range) return <span class="muted">Drag in a graph to choose a range</span>;
  return (
    <>
      <span>
        {formatTime(range.from, 1e6)} to {formatTime(range.to, 1e6)}
      </span>
      <button onClick={() => update({ range: null })}>Whole capture</button>
    </>
  );
}

interface ContentProps {
  allocators: readonly Allocator[];
  notes: readonly string[];
  range: TimeRange | null;
}

function Content({ allocators, notes, range }: ContentProps) {
  const { duration } = useCapture();
  const [name, setName] = useSetting('memory.allocator', 'heap');
  const chosen = allocators.find(({ allocator }) => allocator === name) ?? allocators[0];
  if (!chosen) return <Empty title="No allocations">{notes.join(' ')}</Empty>;
  const within = { ...during(range), allocator: chosen.allocator };
  return (
    <>
      {notes.length > 0 && <Banner>{notes.join(' ')}</Banner>}
      <div class="toolbar">
        <Dropdown
          label="Allocator"
          options={allocators.map(({ allocator }) => ({ value: allocator, label: allocator }))}
          value={chosen.allocator}
          onChange={(to) => setName(to)}
        />
        <Totals of={chosen} />
        <RangeChoice range={range} />
      </div>
      <Split
        name="Memory graphs"
        side="top"
        initialSize="36%"
        aside={<MemoryGraphs within={within} range={range ?? { from: 0, to: duration }} />}
      >
        <Allocations within={within} />
      </Split>
    </>
  );
}

const PLACES = [
  { value: 'title', label: 'Title' },
  { value: 'gpu', label: 'GPU' },
] as const;

export function MemoryTab() {
  const range = useStore((state) => state.range);
  const memory = useView<Allocator>('memory', during(range));
  const hasGpu = !!useView('gpu-heaps', {}).data?.rows.length;
  const hasOwn = memory.data?.rows.length !== 0;
  const [place, setPlace] = useChoice('memory.of', PLACES);
  return (
    <div class="panel">
      {hasGpu && hasOwn && (
        <div class="toolbar">
          <Segmented label="Memory of" options={PLACES} value={place} onChange={setPlace} />
        </div>
      )}
      {hasGpu && (place === 'gpu' || !hasOwn) ? (
        <GpuAllocations within={during(range)} />
      ) : (
        <Loaded from={memory}>
          {({ rows, notes }) => <Content allocators={rows} notes={notes} range={range} />}
        </Loaded>
      )}
    </div>
  );
}
