// The two pictures of a prediction: the gain against the speedup, and the frames before and after.
import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import type { ViewRow } from '../api/types';
import { formatDuration, formatTime } from '../ui/format';
import { useSize } from '../ui/size';

export type CurveRow = ViewRow<'speedup-curve', 'saved' | 'gain' | 'least_gain' | 'most_gain'>;
export type FrameRow = ViewRow<'predicted-frames', 'start' | 'before' | 'after'>;

interface Axis {
  from: number;
  to: number;
  show: (value: number) => string;
}

type Scale = (value: number) => number;

interface ChartProps {
  label: string;
  x: Axis;
  y: Axis;
  onPick?: (x: number) => void;
  children: (xOf: Scale, yOf: Scale) => ComponentChildren;
}

const MARGIN_PX = { left: 58, right: 22, top: 10, bottom: 22 };
const TICK_COUNT = 5;

/** Round values from one end of the axis to the other. */
function ticksOf({ from, to }: Axis): number[] {
  const rough = (to - from) / TICK_COUNT;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
}

function Chart({ label, x, y, onPick, children }: ChartProps) {
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const { left, right, top, bottom } = MARGIN_PX;
  const plotWidth = width - left - right;
  const xOf = (value: number) => left + (plotWidth * (value - x.from)) / (x.to - x.from);
  const yOf = (value: number) => top + ((height - top - bottom) * (y.to - value)) / (y.to - y.from);
  const pick = ({ clientX }: MouseEvent) => {
    const offset = clientX - (frame.current?.getBoundingClientRect().left ?? 0) - left;
    onPick?.(x.from + ((x.to - x.from) * offset) / plotWidth);
  };
  return (
    <div ref={frame} class={onPick ? 'what-if-chart pickable' : 'what-if-chart'} onClick={pick}>
      {width > 0 && (
        <svg role="img" aria-label={label} width={width} height={height}>
          {ticksOf(y).map((tick) => (
            <g key={tick}>
              <line x1={left} x2={width - right} y1={yOf(tick)} y2={yOf(tick)} />
              <text x={left - 6} y={yOf(tick) + 4} text-anchor="end">
                {y.show(tick)}
              </text>
            </g>
          ))}
          {ticksOf(x).map((tick) => (
            <text key={tick} x={xOf(tick)} y={height - 5} text-anchor="middle">
              {x.show(tick)}
            </text>
          ))}
          {children(xOf, yOf)}
        </svg>
      )}
    </div>
  );
}

const percent = (value: number) => `${Number(value.toFixed(1))}%`;

interface CurveProps {
  rows: readonly CurveRow[];
  saved: number;
  onPick: (saved: number) => void;
}

export function Curve({ rows, saved, onPick }: CurveProps) {
  const from = Math.min(0, ...rows.map((row) => row.least_gain));
  const to = Math.max(10, ...rows.map((row) => row.most_gain));
  const chosen = rows.find((row) => row.saved === saved);
  return (
    <Chart
      label="Predicted gain against the time saved"
      x={{ from: 0, to: 100, show: percent }}
      y={{ from, to, show: percent }}
      onPick={onPick}
    >
      {(xOf, yOf) => {
        const line = (key: keyof CurveRow) =>
          rows.map((row) => `${xOf(row.saved)},${yOf(Number(row[key]))}`);
        return (
          <>
            <polygon points={[...line('most_gain'), ...line('least_gain').reverse()].join(' ')} />
            <polyline points={line('gain').join(' ')} />
            {chosen && <circle cx={xOf(chosen.saved)} cy={yOf(chosen.gain)} r={4.5} />}
          </>
        );
      }}
    </Chart>
  );
}

export function Frames({ rows }: { rows: readonly FrameRow[] }) {
  const from = rows[0]?.start ?? 0;
  const last = rows.at(-1);
  const to = Math.max(from + 1, (last?.start ?? 0) + (last?.before ?? 0));
  const heights = rows.map((row) => Math.max(row.before, row.after)).sort((a, b) => a - b);
  // A hitch runs off the top, or the other frames would be too flat to compare.
  const usual = heights[Math.floor(heights.length * 0.9)] ?? 1;
  const top = Math.max(1, Math.min(heights.at(-1) ?? 1, 2.5 * usual));
  return (
    <Chart
      label="Predicted frame times over the real ones"
      x={{ from, to, show: (ns) => formatTime(ns, (to - from) / TICK_COUNT) }}
      y={{ from: 0, to: top, show: formatDuration }}
    >
      {(xOf, yOf) =>
        (['before', 'after'] as const).map((key) => (
          <path
            key={key}
            class={key}
            d={`M${xOf(from)} ${yOf(0)}${rows
              .map((row, i) => `V${yOf(Math.min(row[key], top))}H${xOf(rows[i + 1]?.start ?? to)}`)
              .join('')}V${yOf(0)}`}
          />
        ))
      }
    </Chart>
  );
}
