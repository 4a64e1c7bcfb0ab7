// Sets up uPlot with the viewer's axes, for a picture over a range of time.
import uPlot from 'uplot';
import type { TimeRange } from '../state/selection';
import { formatDuration, formatReal, formatTime } from '../ui/format';
import { token } from '../ui/theme';
import { drawPicture, type Picture } from './draw';

/** A budget further above the values than this would flatten them, so it is left off the graph. */
const BUDGET_REACH = 4;

const TICK_STEPS_NS = Array.from({ length: 16 }, (_, power) =>
  [1, 2, 5].map((digit) => digit * 10 ** power),
).flat();

const compact = new Intl.NumberFormat('en-US', {
  notation: 'compact',
  maximumSignificantDigits: 4,
});

export function formatValue(value: number, shape: Picture['shape']): string {
  return shape === 'bars' ? formatDuration(value) : formatReal(value);
}

function formatTick(value: number, shape: Picture['shape']): string {
  return shape === 'bars' ? formatDuration(value).replace(/\.0+ /, ' ') : compact.format(value);
}

function valueRange({ points, budget }: Picture): [number, number] {
  const low = Math.min(0, ...points.map((point) => point.min));
  const high = Math.max(0, ...points.map((point) => point.max));
  const top = budget !== null && budget < high * BUDGET_REACH ? Math.max(high, budget) : high;
  return [low, top + (top - low || 1) * 0.08];
}

export function createPlot(
  parent: HTMLElement,
  size: { width: number; height: number },
  range: TimeRange,
  picture: Picture,
  onZoom: ((range: TimeRange) => void) | undefined,
): uPlot {
  const axis: uPlot.Axis = {
    font: `11px ${token('--font-sans')}`,
    stroke: token('--text-muted'),
    grid: { stroke: token('--grid'), width: 1 },
    ticks: { show: false },
    gap: 5,
  };
  const zoom = (plot: uPlot) => {
    const { left, width } = plot.select;
    const [from, to] = [plot.posToVal(left, 'x'), plot.posToVal(left + width, 'x')];
    if (width > 0) onZoom?.({ from: Math.floor(from), to: Math.ceil(to) });
  };
  const options: uPlot.Options = {
    ...size,
    padding: [8, 22, 0, 0],
    legend: { show: false },
    cursor: { x: false, y: false, drag: { x: !!onZoom, y: false, setScale: false, dist: 4 } },
    scales: {
      x: { time: false, range: [range.from, Math.max(range.to, range.from + 1)] },
      y: { range: valueRange(picture) },
    },
    series: [{}, { paths: () => null, points: { show: false } }],
    axes: [
      {
        ...axis,
        size: 24,
        space: 100,
        incrs: TICK_STEPS_NS,
        values: (_, ticks, _axis, _space, step) => ticks.map((ns) => formatTime(ns, step)),
      },
      {
        ...axis,
        size: 60,
        space: 28,
        values: (_, ticks) => ticks.map((value) => formatTick(value, picture.shape)),
      },
    ],
    hooks: { draw: [(plot) => drawPicture(plot, picture)], setSelect: [zoom] },
  };
  const ends = [range.from, range.to];
  return new uPlot(options, [ends, [0, 0]], parent);
}
