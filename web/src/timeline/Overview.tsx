// The whole capture in one strip: frame times, or else how busy it was, and the part on screen.
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ViewRow } from '../api/types';
import { USUAL_FRAME_BUDGET } from '../graph/BudgetField';
import type { FramesRow } from '../live/follow';
import { useFrameTimes, useRenewedView } from '../live/hooks';
import { useObservable } from '../state/observable';
import { reveal, store, useSetting } from '../state/store';
import { drag } from '../ui/drag';
import { formatDuration, formatReal, parseDuration } from '../ui/format';
import { useSize } from '../ui/size';
import { token, useTheme } from '../ui/theme';
import { bookmarks } from './bookmarks';
import { Painter } from './paint';
import { centerOn, currentViewport, Scale, setViewport, wholeCapture } from './viewport';

type ActivityRow = ViewRow<'activity', 'start' | 'duration' | 'busy'>;

interface Bar {
  from: number;
  to: number;
  value: number;
}

const POINTS = 1000;
const REACH_PX = 4;
const HEADROOM_PX = 4;
/** A budget of more than this many times the highest bar is left off the top. */
const BUDGET_REACH = 3;

/** The bars stay as they are while the window over them moves, so they are an element of their own. */
function drawBars(painter: Painter, bars: readonly Bar[], top: number, budget: number | null) {
  const scale = new Scale(wholeCapture(), painter.width);
  const heightOf = (value: number) => Math.max(1, (value / top) * (painter.height - HEADROOM_PX));
  for (const { from, to, value } of bars) {
    if (value <= 0) continue;
    const [left, right] = [scale.x(from), scale.x(to)];
    const over = budget !== null && value > budget;
    painter.fill(token(over ? '--budget' : '--data-0'));
    const end = Math.max(right - left > 4 ? right - 1 : right, left + (over ? 2 : 1));
    painter.span(left, end, painter.height - heightOf(value), heightOf(value));
  }
  painter.fill(token('--budget'), 0.7);
  for (let x = 0; budget !== null && x < painter.width; x += 6) {
    painter.rect(x, painter.height - heightOf(budget), 3, 1);
  }
  painter.fill(token('--data-6'));
  for (const x of bookmarks()
    .get()
    .map(({ time }) => scale.x(time))) {
    painter.polygon(x - 4, 0, x + 4, 0, x, 7);
  }
}

/** A click goes to the slowest frame near it. A drag moves the window, or draws a new one. */
function onPress(press: PointerEvent, frames: readonly FramesRow[]): void {
  if (press.button !== 0) return;
  const target = press.currentTarget as HTMLElement;
  const { left, width } = target.getBoundingClientRect();
  const scale = new Scale(wholeCapture(), width);
  const time = scale.time(press.clientX - left);
  const reach = REACH_PX * scale.nsPerPixel;
  const { from, to } = currentViewport();
  const grabs = time > from - reach && time < to + reach && to - from < scale.to * 0.9;
  let moved = false;
  drag(press, (dx) => {
    if (!moved && Math.abs(dx) < REACH_PX) return;
    const shift = dx * scale.nsPerPixel;
    const drawn = { from: Math.max(0, time + Math.min(0, shift)), to: time + Math.max(0, shift) };
    setViewport(grabs ? { from: from + shift, to: to + shift } : drawn, moved ? 'replace' : 'push');
    moved = true;
  });
  const click = () => {
    if (moved) return;
    const [frame] = frames
      .filter(({ start, span }) => start - reach <= time && time <= start + span + reach)
      .sort((a, b) => b.duration - a.duration);
    if (!frame) return centerOn(time);
    const { thread_id: lane, longest_start: start, duration, event_id: id } = frame;
    reveal({ kind: 'event', lane, start, duration, id });
  };
  target.addEventListener('lostpointercapture', click, { once: true });
}

function WindowMark() {
  const mark = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const place = () => {
      const { from, to } = currentViewport();
      const percent = (time: number) => `${(100 * time) / wholeCapture().to}%`;
      Object.assign(mark.current?.style ?? {}, { left: percent(from), width: percent(to - from) });
    };
    place();
    return store.subscribe(place);
  });
  return <div ref={mark} class="overview-window" />;
}

export function Overview() {
  const frames = useFrameTimes(POINTS);
  const hasFrames = frames.rows.length > 0;
  const needsActivity = !hasFrames && !frames.loading;
  const activity = useRenewedView<ActivityRow>(needsActivity ? 'activity' : null, {
    points: POINTS,
  });
  const [budgetText] = useSetting('frames.budget', USUAL_FRAME_BUDGET);
  const budget = hasFrames ? parseDuration(budgetText) : null;
  const bars: Bar[] = hasFrames
    ? frames.rows.map(({ start, span, duration }) => ({
        from: start,
        to: start + span,
        value: duration,
      }))
    : (activity.data?.rows ?? []).map(({ start, duration, busy }) => ({
        from: start,
        to: start + duration,
        value: busy,
      }));
  const highest = Math.max(0, ...bars.map(({ value }) => value));

  const strip = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = useSize(strip);
  useTheme();
  useObservable(bookmarks());
  useLayoutEffect(() => {
    if (!canvas.current || width === 0) return;
    drawBars(
      new Painter(canvas.current, width, height),
      bars,
      Math.max(highest, Math.min(budget ?? 1, highest * BUDGET_REACH)) || 1,
      budget,
    );
  });
  return (
    <div class="overview" aria-busy={frames.loading || activity.loading}>
      <div class="overview-name">
        <strong>{needsActivity ? 'Busy threads' : 'Frame times'}</strong>
        {bars.length > 0 && (
          <span class="muted clip">
            up to {hasFrames ? formatDuration(highest) : formatReal(Number(highest.toFixed(1)))}
            {budget !== null && `, budget ${formatDuration(budget)}`}
          </span>
        )}
      </div>
      <div
        ref={strip}
        class="overview-strip"
        title="Drag to choose what the timeline shows. Click a frame to go to it."
        onPointerDown={(press) => onPress(press, frames.rows)}
      >
        <canvas ref={canvas} role="img" aria-label="Overview of the capture" />
        <WindowMark />
      </div>
    </div>
  );
}
