// Values over time. A point shows its numbers when pointed at, and leads to the timeline.
import 'uplot/dist/uPlot.min.css';
import './graph.css';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type uPlot from 'uplot';
import type { Selection, TimeRange } from '../state/selection';
import { reveal } from '../state/store';
import { formatCounted, formatTime } from '../ui/format';
import { keyName, useKeys, type KeyBinding } from '../ui/keys';
import { useSize } from '../ui/size';
import { useTheme } from '../ui/theme';
import { barOf, type GraphPoint, type Picture } from './draw';
import { createPlot, formatValue } from './plot';

interface TimeGraphProps extends Picture {
  label: string;
  range: TimeRange;
  /** Called with a range that was dragged out. */
  onZoom?: (range: TimeRange) => void;
  /** Replaces showing a clicked point's element on the timeline. */
  onPick?: (target: Selection) => void;
}

/** Within this reach the pointer takes the tallest point, so that a thin spike is easy to hit. */
const SNAP_PX = 5;
const DRAG_PX = 4;

const GRAPH_KEYS: readonly KeyBinding[] = [
  { keys: ['ArrowLeft', 'ArrowRight'], description: 'Move between points' },
  { keys: ['ArrowUp'], description: 'Go to the highest point' },
  { keys: ['Enter'], description: 'Show on the timeline' },
];

function highest(points: readonly GraphPoint[], among = [...points.keys()]): number {
  const heightOf = (index: number) => points[index]?.max ?? -Infinity;
  return among.reduce((best, index) => (heightOf(index) > heightOf(best) ? index : best), -1);
}

function pointAt(plot: uPlot, points: readonly GraphPoint[], clientX: number): number {
  const x = clientX - plot.over.getBoundingClientRect().left;
  const bars = points.map((_, index) => barOf(plot, points, index));
  const distances = bars.map(([left, width]) => Math.max(left - x, x - left - width, 0));
  const nearest = distances.indexOf(Math.min(...distances));
  if ((bars[nearest]?.[1] ?? Infinity) > SNAP_PX) return nearest;
  const close = [...points.keys()].filter((index) => (distances[index] ?? Infinity) <= SNAP_PX);
  return close.length ? highest(points, close) : nearest;
}

function Pointer({ plot, index, picture }: { plot: uPlot; index: number; picture: Picture }) {
  const point = picture.points[index];
  if (!point) return null;
  const show = (value: number) => formatValue(value, picture.shape);
  const [barLeft, width] = barOf(plot, picture.points, index);
  const { offsetLeft, offsetTop: top, offsetWidth, offsetHeight: height } = plot.over;
  const left = offsetLeft + barLeft;
  const onRight = barLeft > offsetWidth / 2;
  return (
    <>
      <div class="graph-mark" style={{ left: left - 2, top, width: width + 4, height }} />
      <div
        class="tooltip graph-tip"
        role="status"
        style={{
          top,
          left: onRight ? left - 10 : left + width + 10,
          translate: onRight ? '-100%' : '0',
        }}
      >
        <p class="clip">
          <strong>{show(point.max)}</strong> {point.name}
        </p>
        <p class="muted">at {formatTime(point.target?.start ?? point.time, 1e6)}</p>
        {point.count > 1 && (
          <p class="muted">
            highest of {formatCounted(point.count, 'value')}, mean {show(point.mean)}
          </p>
        )}
      </div>
    </>
  );
}

export function TimeGraph(props: TimeGraphProps) {
  const { label, points, shape, color, budget } = props;
  const { from, to } = props.range;
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLDivElement>(null);
  const latest = useRef({ onZoom: props.onZoom, pressX: 0 });
  latest.current.onZoom = props.onZoom;
  const size = useSize(frame);
  const theme = useTheme();
  const [plot, setPlot] = useState<uPlot>();
  const [index, setIndex] = useState(-1);
  useKeys('Graphs', GRAPH_KEYS);

  useLayoutEffect(() => {
    if (!canvas.current || size.width === 0) return;
    const zoom = latest.current.onZoom && ((range: TimeRange) => latest.current.onZoom?.(range));
    const made = createPlot(
      canvas.current,
      size,
      { from, to },
      { points, shape, color, budget },
      zoom,
    );
    setPlot(made);
    setIndex(-1);
    return () => made.destroy();
  }, [size, theme, from, to, points, shape, color, budget]);

  const follow = (place: number) => {
    const point = points[place];
    if (point?.target && props.onPick) props.onPick(point.target);
    else if (point) reveal(point.target ?? { from: point.time, to: point.time + point.span + 1 });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const actions: Record<string, () => void> = {
      ArrowLeft: () => setIndex(Math.max(0, index - 1)),
      ArrowRight: () => setIndex(Math.min(points.length - 1, index + 1)),
      ArrowUp: () => setIndex(highest(points)),
      Enter: () => follow(index),
    };
    const action = actions[keyName(event)];
    if (action) event.preventDefault();
    action?.();
  };

  return (
    <div
      ref={frame}
      class="graph"
      role="application"
      aria-label={label}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onBlur={() => setIndex(-1)}
      onPointerLeave={() => setIndex(-1)}
      onPointerMove={(event) =>
        plot && setIndex(event.buttons ? -1 : pointAt(plot, points, event.clientX))
      }
      onPointerDown={(event) => (latest.current.pressX = event.clientX)}
      onClick={({ clientX }) => {
        const dragged = Math.abs(clientX - latest.current.pressX) >= DRAG_PX;
        if (plot && !dragged) follow(pointAt(plot, points, clientX));
      }}
    >
      <div ref={canvas} class="graph-canvas" />
      {plot && <Pointer plot={plot} index={index} picture={props} />}
    </div>
  );
}
