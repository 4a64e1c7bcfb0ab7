// One row of boxes, read from the compact form that src/analysis/timeline/pack.h describes.

import type { ViewRow } from '../api/types';
import type { TrackName } from './tracks';

export type PackedStrip = ViewRow<
  'timeline',
  'track' | 'lane' | 'row' | 'count' | 'boxes' | 'styles'
> & { track: TrackName };

export interface Style {
  color: number;
  name: string;
}

/** Stands for `count` rows. Its subject is the only one of them, or the longest. */
export interface Box {
  start: number;
  end: number;
  count: number;
  /** How much of it the rows cover, from 0 to 1. */
  fill: number;
  /** Its subject is far longer than those around it. */
  rare: boolean;
  style: Style;
  id: number;
  thread: number;
  subjectStart: number;
  subjectDuration: number;
}

export interface Strip {
  boxes: readonly Box[];
  /** For a counter: the low, high and last value of each box. For links: the id of each. */
  values: readonly number[];
}

/** The rows of the track "states". */
export const RUNNING = 0;
export const READY = 1;
export const WAITING = 2;

const NO_STYLE: Style = { color: 0, name: '' };
const [COMMA, MINUS, ZERO] = [44, 45, 48];

function integerReader(text: string): () => number {
  let at = 0;
  return () => {
    const negative = text.charCodeAt(at) === MINUS;
    if (negative) at++;
    let value = 0;
    for (let code; at < text.length && (code = text.charCodeAt(at++)) !== COMMA;) {
      value = value * 10 + (code - ZERO);
    }
    return negative ? -value : value;
  };
}

function unpackStyle(line: string): Style {
  const comma = line.indexOf(',');
  return { color: Number(line.slice(0, comma)), name: line.slice(comma + 1) };
}

export function unpack(packed: PackedStrip): Strip {
  const styles = packed.styles.split('\n').map(unpackStyle);
  const next = integerReader(packed.boxes);
  const boxes: Box[] = [];
  for (let start = 0; boxes.length < packed.count;) {
    start += next();
    const duration = next();
    boxes.push({
      start,
      end: start + duration,
      count: next() + 1,
      fill: 1 - next() / 100,
      rare: next() === 1,
      style: styles[next()] ?? NO_STYLE,
      id: next(),
      thread: next(),
      subjectStart: start + next(),
      subjectDuration: duration - next(),
    });
  }
  return { boxes, values: packed.values?.split(',').map(Number) ?? [] };
}

/** The boxes of `earlier` from the time `from` on, and then those of `later`, which replace any
 * that were still open. For strips without values. */
export function continued(earlier: Strip | undefined, later: Strip, from: number): Strip {
  const seam = later.boxes[0]?.start ?? Infinity;
  const kept = earlier?.boxes.filter(({ start, end }) => end >= from && start < seam);
  return kept ? { ...later, boxes: [...kept, ...later.boxes] } : later;
}

/** The place of the last box that starts by `time`, or 0 if none does. */
export function placeAt({ boxes }: Strip, time: number): number {
  let [low, high] = [0, boxes.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if ((boxes[middle]?.start ?? 0) <= time) low = middle;
    else high = middle;
  }
  return low;
}

/** The boxes that touch a range, and one on its left. */
export function boxesIn(strip: Strip, from: number, to: number): readonly Box[] {
  return strip.boxes.slice(Math.max(0, placeAt(strip, from) - 1), placeAt(strip, to) + 1);
}

export function distanceTo(box: Box, time: number): number {
  return Math.max(box.start - time, time - box.end, 0);
}

export function nearestBox(strip: Strip, time: number): Box | undefined {
  const place = placeAt(strip, time);
  const [before, after] = [strip.boxes[place], strip.boxes[place + 1]];
  return before && after && distanceTo(after, time) < distanceTo(before, time) ? after : before;
}
