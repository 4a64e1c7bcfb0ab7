// Sets up uPlot with the viewer's axes, for a picture over a range of time.
import uPlot from 'uplot';
import type { TimeRange } from '../state/selection';
import { formatDuration, formatExtreme, formatReal, formatTime } from '../ui/format';
import { token } from '../ui/theme';
import { drawPicture, type Picture } from './draw';

/** A budget further above the values than this would flatten them, so it is left off the graph. */
const BUDGET_REACH = 4;

const TICK_DIGITS = 4;
const TICK_GAP_PX = 5;
/** Graphs above each other line up, unless a label needs more. */
const USUAL_AXIS_PX = 60;

const TICK_STEPS_NS = Array.from({ length: 16 }, (_, power) =>
  [1, 2, 5].map((digit) => digit * 10 ** power),
).flat();

const compact = new Intl.NumberFormat('en-US', {
  notation: 'compact',
  maximumSignificantDigits: TICK_DIGITS,
});

export function formatValue(value: number, shape: Picture['shape']): string {
  return shape === 'bars' ? formatDuration(value) : formatReal(value);
}

/** A counter's value where there is little room: "1.5M". */
export function formatBriefly(value: number): string {
  return formatExtreme(value, TICK_DIGITS) ?? compact.format(value);
}

function formatTick(value: number, shape: Picture['shape']): string {
  return shape === 'bars' ? formatDuration(value).replace(/\.0+ /, ' ') : formatBriefly(value);
}

function axisWidth({ ctx }: uPlot, font: string, labels: readonly string[]): number {
  ctx.save();
  ctx.font = font;
  const widths = labels.map((label) => Math.ceil(ctx.measureText(label).width) + TICK_GAP_PX + 1);
  ctx.restore();
  return Math.max(USUAL_AXIS_PX, ...widths);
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
  const font = `11px ${token('--font-sans')}`;
  const axis: uPlot.Axis = {
    font,
    stroke: token('--text-muted'),
    grid: { stroke: token('--grid'), width: 1 },
    ticks: { show: false },
    gap: TICK_GAP_PX,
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
        size: (plot, labels: string[] | null) => axisWidth(plot, font, labels ?? []),
        space: 28,
        values: (_, ticks) => ticks.map((value) => formatTick(value, picture.shape)),
      },
    ],
    hooks: { draw: [(plot) => drawPicture(plot, picture)], setSelect: [zoom] },
  };
  const ends = [range.from, range.to];
  return new uPlot(options, [ends, [0, 0]], parent);
}
