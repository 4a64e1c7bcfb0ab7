// The stretch of time on screen, and the ways to move it.
import { latestDuration, openCapture } from '../api/captures';
import type { TimeRange } from '../state/selection';
import { store, update, viewportAround, type HistoryMode } from '../state/store';

const SHORTEST_NS = 100;

/** The choices of how much of a growing capture is on screen. */
export const FOLLOWED_SECONDS = ['1', '5', '30'];
const USUAL_FOLLOWED_SECONDS = '5';

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}

export function wholeCapture(): TimeRange {
  return { from: 0, to: Math.max(latestDuration(), SHORTEST_NS) };
}

function confine({ from, to }: TimeRange): TimeRange {
  const limit = wholeCapture().to;
  const length = clamp(to - from, SHORTEST_NS, limit);
  const start = clamp((from + to - length) / 2, 0, limit - length);
  return { from: start, to: start + length };
}

/** Until something chooses a viewport, that of a growing capture stays at its end. */
export function isFollowing(): boolean {
  return store.get().viewport === null && Boolean(openCapture().growing);
}

export function followedSeconds(): string {
  const chosen = store.get().settings['live.seconds'];
  return FOLLOWED_SECONDS.find((each) => each === chosen) ?? USUAL_FOLLOWED_SECONDS;
}

export function currentViewport(): TimeRange {
  const { from, to } = wholeCapture();
  const usual = { from: isFollowing() ? to - Number(followedSeconds()) * 1e9 : from, to };
  return confine(store.get().viewport ?? usual);
}

export function setViewport(range: TimeRange, mode?: HistoryMode): void {
  update({ viewport: confine(range) }, mode);
}

/** The time at `anchor`, a fraction of the width, stays where it is. Over 1 zooms out. */
export function zoom(factor: number, anchor: number): void {
  const { from, to } = currentViewport();
  const length = clamp((to - from) * factor, SHORTEST_NS, wholeCapture().to);
  const start = from + (to - from - length) * anchor;
  setViewport({ from: start, to: start + length });
}

export function pan(widths: number): void {
  const { from, to } = currentViewport();
  const shift = (to - from) * widths;
  setViewport({ from: from + shift, to: to + shift });
}

export function fit(range: TimeRange): void {
  setViewport(viewportAround(range), 'push');
}

export function centerOn(time: number): void {
  const { from, to } = currentViewport();
  pan((time - (from + to) / 2) / (to - from));
}

/** Pans only if none of the range is on screen. */
export function bringIntoView(range: TimeRange): void {
  const { from, to } = currentViewport();
  if (range.to > from && range.from < to) return;
  centerOn(range.from + Math.min(range.to - range.from, (to - from) * 0.8) / 2);
}

/** Converts between time and CSS pixels from the canvas's left edge. */
export class Scale {
  readonly from: number;
  readonly to: number;
  readonly nsPerPixel: number;

  constructor(
    range: TimeRange,
    readonly width: number,
  ) {
    this.from = range.from;
    this.to = range.to;
    this.nsPerPixel = (range.to - range.from) / width;
  }

  x(time: number): number {
    return (time - this.from) / this.nsPerPixel;
  }

  time(x: number): number {
    return this.from + x * this.nsPerPixel;
  }
}
