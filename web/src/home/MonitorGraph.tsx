// One row of the System Monitor: some series that share a scale.
import type { TimeRange } from '../state/selection';
import { formatBytes, formatDuration, formatPercent, formatReal } from '../ui/format';

export interface Point {
  graph: string;
  name: string;
  unit: string;
  start: number;
  duration: number;
  mean: number;
  peak: number;
}

export interface Graph {
  title: string;
  /** Bars up to the mean and paler to the peak; lines; or a band for each series. */
  look: 'bars' | 'lines' | 'bands';
  series: readonly (readonly Point[])[];
  /** Shown while there are no series. */
  hint?: string;
}

/** A series that has said nothing for this long has no current value. */
const STALE_NS = 3e9;

const FORMATS: Record<string, (value: number) => string> = {
  ns: formatDuration,
  '%': formatPercent,
  B: (bytes) => formatBytes(Math.round(bytes)),
  'B/s': (bytes) => `${formatBytes(Math.round(bytes))}/s`,
};

function valueText(value: number, unit: string): string {
  return (FORMATS[unit] ?? formatReal)(value);
}

/** In a box of 1 by 1. A gap in the points is left empty. */
function pathOf(
  points: readonly Point[],
  window: TimeRange,
  y: (of: Point) => number,
  base?: number,
) {
  const x = (time: number) => ((time - window.from) / (window.to - window.from)).toFixed(4);
  return points
    .map((point, index) => {
      const [left, right, top] = [
        x(point.start),
        x(point.start + point.duration),
        y(point).toFixed(4),
      ];
      if (base !== undefined) return `M${left} ${base}V${top}H${right}V${base}Z`;
      const joined =
        point.start - (points[index - 1]?.start ?? -Infinity) < point.duration + STALE_NS;
      return joined ? `L${right} ${top}` : `M${left} ${top}H${right}`;
    })
    .join('');
}

function Shapes({ graph, window, low, high }: ShapesProps) {
  const level = (value: number) => 1 - (value - low) / (high - low);
  return graph.series.map((points, index, { length }) => {
    const color = `var(--data-${graph.look === 'bands' ? 4 : index % 8})`;
    if (graph.look === 'lines') {
      const d = pathOf(points, window, ({ mean }) => level(mean));
      return <path key={index} class="line" d={d} style={{ stroke: color }} />;
    }
    const base = (index + 1) / length;
    const y = (value: number) => base - ((1 - level(value)) * (length > 1 ? 0.9 : 1)) / length;
    return (
      <g key={index} style={{ fill: color }}>
        {graph.look === 'bars' && (
          <path d={pathOf(points, window, ({ peak }) => y(peak), base)} opacity={0.4} />
        )}
        <path d={pathOf(points, window, ({ mean }) => y(mean), base)} />
      </g>
    );
  });
}

interface ShapesProps {
  graph: Graph;
  window: TimeRange;
  low: number;
  high: number;
}

/** `at` is the time under the pointer, whose values are shown in place of the latest. */
export function MonitorGraph(props: { graph: Graph; window: TimeRange; at: number | null }) {
  const { graph, window, at } = props;
  const all = graph.series.flat();
  const unit = all[0]?.unit ?? '';
  const highest = all.reduce((most, { peak }) => Math.max(most, peak), 0);
  const low = all.reduce((least, { mean }) => Math.min(least, mean), 0);
  const high = graph.look === 'bands' ? 100 : highest * 1.08 || 1;
  const time = at ?? window.to;
  const readings = graph.series.map((points) => {
    const point = points.findLast(({ start }) => start <= time);
    return point && time - point.start < point.duration + STALE_NS ? point : undefined;
  });
  const listed = graph.look === 'bands' && readings.length > 4 ? [] : readings;
  return (
    <section class="monitor-graph" aria-label={graph.title}>
      <header>
        <h3 class="clip">{graph.title}</h3>
        {listed.map((point, index) => (
          <p key={index}>
            {graph.look === 'lines' && listed.length > 1 && (
              <i class="swatch" style={{ background: `var(--data-${index % 8})` }} />
            )}
            <span class="muted clip spacer">
              {graph.series[index]?.[0]?.name !== graph.title && graph.series[index]?.[0]?.name}
            </span>
            <output class="number">{point ? valueText(point.mean, unit) : '–'}</output>
          </p>
        ))}
      </header>
      <div>
        <svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
          <Shapes graph={graph} window={window} low={low} high={high} />
        </svg>
        <small class="muted">
          {all.length === 0
            ? graph.hint
            : graph.look !== 'bands' && `highest ${valueText(highest, unit)}`}
        </small>
      </div>
    </section>
  );
}
