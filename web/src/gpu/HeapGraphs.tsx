// Each heap of GPU memory over time, against its budget.
import { useMemo } from 'preact/hooks';
import { useCapture } from '../api/captures';
import { useView } from '../api/hooks';
import type { ViewRow } from '../api/types';
import { TimeGraph } from '../graph/TimeGraph';
import { peakOf, type GraphRow } from '../metrics/rows';
import type { KindProps } from '../range/kind';
import { update, useStore } from '../state/store';
import { formatBytes } from '../ui/format';

/** A row of the view "gpu-heaps". */
type Heap = ViewRow<'gpu-heaps', 'heap' | 'process_id' | 'allocated_counter'>;

const POINT_COUNT = 600;
const MEBIBYTE = 2 ** 20;

/** The driver's account, if it gives one, includes what the title did not allocate itself. */
function HeapGraph({ heap, color }: { heap: Heap; color: number }) {
  const { duration } = useCapture();
  const range = useStore((state) => state.range) ?? { from: 0, to: duration };
  const counter = heap.used_counter ?? heap.allocated_counter;
  const options = { counter, 'of-process-id': heap.process_id, points: POINT_COUNT };
  const { data } = useView<GraphRow>('metric-graph', options);
  const points = useMemo(
    () => data?.rows.map((row) => ({ ...row, target: peakOf(row) })) ?? [],
    [data],
  );
  return (
    <section>
      <h3>
        {counter}
        {heap.budget !== null && `, against a budget of ${formatBytes(heap.budget)}`}
      </h3>
      <TimeGraph
        label={counter}
        range={range}
        points={points}
        shape="steps"
        color={color}
        budget={heap.budget === null ? null : heap.budget / MEBIBYTE}
        onZoom={(to) => update({ range: to })}
      />
    </section>
  );
}

export function HeapGraphs({ within }: KindProps) {
  const heaps = useView<Heap>('gpu-heaps', within).data?.rows ?? [];
  return (
    <div class="heap-graphs">
      {heaps.map((heap, place) => (
        <HeapGraph key={`${heap.process_id} ${heap.heap}`} heap={heap} color={place % 2} />
      ))}
    </div>
  );
}
