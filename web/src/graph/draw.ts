// Draws a graph's points inside the axes that uPlot has laid out.
import type uPlot from 'uplot';
import type { TimedSelection } from '../state/selection';
import { dataColor, token } from '../ui/theme';

/** Stands for `count` values that lie from `time` to `time + span`. */
export interface GraphPoint {
  time: number;
  span: number;
  count: number;
  min: number;
  mean: number;
  max: number;
  /** The largest value's event, and its place on the timeline. */
  name: string | null;
  target: TimedSelection | null;
}

export interface Picture {
  points: readonly GraphPoint[];
  /** Durations are bars; a counter keeps its value until the next, so it is a line of steps. */
  shape: 'bars' | 'steps';
  color: number;
  budget: number | null;
}

/** Where there is room, a bar has this width, or that of its event if that is more. */
const USUAL_BAR_PX = 14;

/** The left edge and the width of a point's bar, in CSS pixels from the left of the plot. */
export function barOf(plot: uPlot, points: readonly GraphPoint[], index: number): [number, number] {
  const { time = 0, span = 0, target } = points[index] ?? {};
  const neighbour = points[index + 1] ?? points[index - 1];
  const xOf = (ns: number) => plot.valToPos(ns, 'x');
  const roomPx = neighbour ? Math.abs(xOf(neighbour.time) - xOf(time)) : Infinity;
  const wantedPx = Math.max(USUAL_BAR_PX, xOf(time + (target?.duration ?? 0)) - xOf(time));
  const widthPx = Math.max(Math.min(roomPx, wantedPx), xOf(time + span) - xOf(time));
  return [Math.max(0, xOf(time)), Math.max(1, widthPx > 4 ? widthPx - 1 : widthPx)];
}

function drawBars(plot: uPlot, { points, color, budget }: Picture): void {
  const { ctx, bbox } = plot;
  const floor = bbox.top + bbox.height;
  const fill = (index: number, value: number, alpha: number, leastPx: number) => {
    const [leftPx, widthPx] = barOf(plot, points, index);
    const left = Math.round(leftPx * devicePixelRatio);
    const right = Math.round((leftPx + Math.max(widthPx, leastPx)) * devicePixelRatio);
    const top = Math.min(floor - 1, Math.round(plot.valToPos(value, 'y', true)));
    ctx.globalAlpha = alpha;
    ctx.fillRect(bbox.left + left, top, Math.max(1, right - left), floor - top);
  };
  const isOver = (point: GraphPoint) => budget !== null && point.max > budget;

  ctx.fillStyle = dataColor(color);
  points.forEach((point, index) => {
    if (point.count > 1) fill(index, point.max, 0.45, 1);
    fill(index, point.mean, 1, 1);
  });
  ctx.fillStyle = token('--budget');
  points.forEach((point, index) => isOver(point) && fill(index, point.max, 1, 2));
}

function drawSteps(plot: uPlot, { points, color }: Picture): void {
  const { ctx, bbox } = plot;
  const xOf = (ns: number) => plot.valToPos(ns, 'x', true);
  const yOf = (value: number) => plot.valToPos(value, 'y', true);
  const line = new Path2D();
  const end = bbox.left + bbox.width;
  ctx.fillStyle = ctx.strokeStyle = dataColor(color);
  ctx.globalAlpha = 0.4;
  points.forEach(({ time, span, min, mean, max }, index) => {
    const next = points[index + 1];
    line.lineTo(xOf(time), yOf(mean));
    line.lineTo(next ? xOf(next.time) : end, yOf(mean));
    const width = Math.max(devicePixelRatio, xOf(time + span) - xOf(time));
    ctx.fillRect(xOf(time), yOf(max), width, yOf(min) - yOf(max));
  });
  ctx.globalAlpha = 1;
  ctx.lineWidth = 1.5 * devicePixelRatio;
  ctx.lineJoin = 'round';
  ctx.stroke(line);
  line.lineTo(end, yOf(0));
  line.lineTo(xOf(points[0]?.time ?? 0), yOf(0));
  ctx.globalAlpha = 0.12;
  ctx.fill(line);
}

function drawBudget(plot: uPlot, budget: number): void {
  const { ctx, bbox } = plot;
  const y = Math.round(plot.valToPos(budget, 'y', true)) + 0.5;
  ctx.globalAlpha = 1;
  ctx.strokeStyle = token('--budget');
  ctx.lineWidth = devicePixelRatio;
  ctx.setLineDash([5 * devicePixelRatio, 4 * devicePixelRatio]);
  ctx.stroke(new Path2D(`M${bbox.left} ${y}h${bbox.width}`));
}

export function drawPicture(plot: uPlot, picture: Picture): void {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height + 1);
  ctx.clip();
  (picture.shape === 'bars' ? drawBars : drawSteps)(plot, picture);
  if (picture.budget !== null) drawBudget(plot, picture.budget);
  ctx.restore();
}
