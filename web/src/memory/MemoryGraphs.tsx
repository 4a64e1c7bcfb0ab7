// An allocator's use and rate, and the title's resident size and page faults, over one range.
import { useMemo } from 'preact/hooks';
import type { Options } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row } from '../api/types';
import type { GraphPoint } from '../graph/draw';
import { TimeGraph } from '../graph/TimeGraph';
import type { TimeRange } from '../state/selection';
import { update } from '../state/store';

const POINT_COUNT = 600;
const GRAPHS = [
  ['in_use', 'Bytes in use'],
  ['resident', 'Resident bytes of the title'],
  ['allocation_rate', 'Allocations a second'],
  ['fault_rate', 'Page faults a second'],
] as const;

function pointsOf(rows: readonly Row[], key: string): GraphPoint[] {
  return rows.flatMap((row) => {
    const [value, major] = [row[key], key === 'fault_rate' && row.major_fault_rate];
    if (typeof value !== 'number') return [];
    const place = { time: Number(row.time), span: Number(row.span), target: null };
    const name = major ? `with ${major} major` : null;
    return [{ ...place, count: 1, min: value, mean: value, max: value, name }];
  });
}

function Graphs({ rows, range }: { rows: readonly Row[]; range: TimeRange }) {
  const points = useMemo(() => GRAPHS.map(([key]) => pointsOf(rows, key)), [rows]);
  return (
    <div class="memory-graphs">
      {GRAPHS.map(([key, label], place) => (
        <section key={key}>
          <h3>{label}</h3>
          <TimeGraph
            label={label}
            range={range}
            points={points[place] ?? []}
            shape="steps"
            color={place % 2}
            budget={null}
            onZoom={(to) => update({ range: to })}
          />
        </section>
      ))}
    </div>
  );
}

export function MemoryGraphs({ within, range }: { within: Options; range: TimeRange }) {
  return (
    <Loaded from={useView('memory-graph', { ...within, points: POINT_COUNT })}>
      {({ rows }) => <Graphs rows={rows} range={range} />}
    </Loaded>
  );
}
