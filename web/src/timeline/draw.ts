// Draws one whole picture: the grid, the lanes, what is selected, and the ruler.
import { isTimed, TIMED_KINDS, type TimedSelection } from '../state/selection';
import { formatDuration, formatTime } from '../ui/format';
import { token } from '../ui/theme';
import { drawArrows } from './draw-arrows';
import { drawBands } from './draw-bands';
import { isFlames, laneKey, RULER_HEIGHT, type Lane, type Layout } from './layout';
import type { Painter } from './paint';
import { lineY, selectedHits, type Hit, type Scene } from './scene';
import type { Scale } from './viewport';

const TICK_SPACING_PX = 100;

interface Ticks {
  step: number;
  times: number[];
}

function ticksOf(scale: Scale): Ticks {
  const least = Math.max(1, scale.nsPerPixel * TICK_SPACING_PX);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((digit) => digit * power >= least) ?? 10);
  const first = Math.floor(scale.from / step);
  const length = Math.ceil(scale.to / step) - first;
  return { step, times: Array.from({ length }, (_, i) => (first + i) * step) };
}

function drawLane(painter: Painter, scene: Scene, lane: Lane, ticks: Ticks): void {
  const top = scene.window.y(lane);
  if (lane.facts.kind === 'process') {
    painter.fill(token('--surface-sunken')).rect(0, top, painter.width, lane.height);
  } else {
    if (lane.pinned) painter.fill(token('--surface')).rect(0, top, painter.width, lane.height);
    painter.fill(token('--grid'));
    for (const time of ticks.times) painter.rect(scene.scale.x(time), top, 1, lane.height);
    drawBands(painter, scene, lane);
  }
  const endsPinned = lane.top + lane.height === scene.window.fixedHeight;
  painter.fill(token(endsPinned ? '--border-strong' : '--border'));
  painter.rect(0, top + lane.height - 1, painter.width, 1);
}

function isUncovered({ window }: Scene, lane: Lane, y: number): boolean {
  return window.isFixed(lane) || y >= RULER_HEIGHT + window.fixedHeight;
}

function outlineHit(painter: Painter, scene: Scene, hit: Hit, weight: number): void {
  const { band, box, switchTime } = hit;
  const y = lineY(scene, hit);
  if (band.track === 'losses' || !isUncovered(scene, hit.lane, y)) return;
  const left = scene.scale.x(switchTime ?? box.start);
  const right = scene.scale.x(switchTime ?? box.end);
  const grow = Math.max(0, 4 + 2 * weight - (right - left)) / 2;
  const room = band.track === 'states' ? 2 : 0; // for a wait's label
  painter.outline(left - grow, right + grow, y - 1 - room, band.rowHeight + 1 + 2 * room, weight);
}

function drawSelection(painter: Painter, scene: Scene, selection: TimedSelection): void {
  const { kind, start, duration } = selection;
  const hits = selectedHits(scene, selection);
  const left = scene.scale.x(start);
  const right = kind === 'switch' ? left : scene.scale.x(start + duration);
  painter.fill(token('--accent'), 0.35);
  for (const x of [left, right]) painter.rect(x, RULER_HEIGHT, 1, painter.height);

  painter.fill(token('--text'));
  for (const hit of hits) {
    const switchTime = kind === 'switch' ? start : undefined;
    outlineHit(painter, scene, { ...hit, switchTime }, isFlames(hit.band.track) ? 1 : 2);
  }
  // When it is merged into a box with a longer one, its lane is marked instead.
  const lane = scene.window.layout.byKey.get(selectionLaneKey(selection, scene.window.layout));
  if (hits.length > 0 || !lane || !isUncovered(scene, lane, scene.window.y(lane))) return;
  painter.outline(left - 2, right + 2, scene.window.y(lane), lane.height - 1, 1);
}

export function selectionLaneKey({ kind, lane }: TimedSelection, layout: Layout): string {
  const laneKind = TIMED_KINDS[kind].lane;
  return (laneKind === 'any' && layout.keysById.get(lane)) || laneKey(laneKind, lane);
}

function drawRuler(painter: Painter, { scale }: Scene, ticks: Ticks): void {
  painter.fill(token('--surface-raised')).rect(0, 0, painter.width, RULER_HEIGHT);
  painter.fill(token('--border')).rect(0, RULER_HEIGHT - 1, painter.width, 1);
  for (const time of ticks.times) {
    painter.fill(token('--border-strong')).rect(scale.x(time), 6, 1, RULER_HEIGHT - 7);
    for (let fifth = 1; fifth < 5; fifth++) {
      painter.rect(scale.x(time + (ticks.step * fifth) / 5), RULER_HEIGHT - 4, 1, 3);
    }
    if (scale.x(time) < 0) continue;
    painter.fill(token('--text-muted')).text(formatTime(time, ticks.step), scale.x(time) + 5, 11);
  }
}

function drawRange(painter: Painter, { scale, state: { range } }: Scene): void {
  if (!range || range.to < scale.from || range.from > scale.to) return;
  const [left, right] = [scale.x(range.from), scale.x(range.to)];
  painter.fill(token('--range')).span(left, right, 0, painter.height);
  painter.fill(token('--accent')).span(left, right, RULER_HEIGHT - 2, 2);
  for (const x of [left, right]) painter.rect(x, 0, 1, painter.height);
  const middle = (Math.max(left, 0) + Math.min(right, painter.width)) / 2;
  const text = formatDuration(range.to - range.from);
  painter.tag(text, middle, 11, token('--accent'), token('--accent-text'));
}

function drawBookmarks(painter: Painter, { scale, bookmarks }: Scene): void {
  for (const { time, name } of bookmarks) {
    const x = scale.x(time);
    if (x < 0 || x > painter.width) continue;
    painter.fill(token('--data-6')).rect(x, 3, 1, painter.height);
    painter.tag(name, x + painter.measure(name) / 2 + 5, 11, token('--data-6'), token('--surface'));
  }
}

export function drawScene(painter: Painter, scene: Scene, hovered: Hit | undefined): void {
  const ticks = ticksOf(scene.scale);
  for (const lane of scene.window.lanes) drawLane(painter, scene, lane, ticks);
  if (hovered) outlineHit(painter.fill(token('--text'), 0.7), scene, hovered, 1);
  if (isTimed(scene.state.selection)) drawSelection(painter, scene, scene.state.selection);
  drawArrows(painter, scene);
  drawRuler(painter, scene, ticks);
  drawBookmarks(painter, scene);
  drawRange(painter, scene);
}
