// Draws all arrows: the links between lanes, and the wakes of one thread by another.
import type { TimedSelection } from '../state/selection';
import { formatDuration } from '../ui/format';
import { token } from '../ui/theme';
import { laneKey, RULER_HEIGHT } from './layout';
import type { Painter } from './paint';
import { linkTracks, type Scene } from './scene';
import { boxesIn, WAITING } from './strip';
import { clamp } from './viewport';

/** With less room than this for each, arrows hide more than they show. */
const ARROW_ROOM_PX = 24;
const STUB_PX = 24;
/** By the rows of the track "links": submits, fences and flows. */
const LINK_INKS = [
  ['--text', 0.25],
  ['--accent', 0.7],
  ['--text', 0.55],
] as const;
const [SUBMIT_ROW, FENCE_ROW, FLOW_ROW] = [0, 1, 2];
const REACH_PX = 3;

interface Link {
  /** Lane ids. */
  from: number;
  to: number;
  start: number;
  end: number;
}

/** The middle of a lane's scheduling band, or else of the lane; on screen or off. */
function anchorY({ window }: Scene, key: string | undefined): number | undefined {
  const lane = window.layout.byKey.get(key ?? '');
  if (!lane) return undefined;
  const band = lane.bands.find(({ track }) => ['states', 'runs', 'gpu-work'].includes(track));
  return window.y(lane) + (band ? band.top + band.rowHeight / 2 : lane.height / 2);
}

function arrow(
  painter: Painter,
  [x0, y0, x1, y1]: readonly [number, number, number, number],
  size: number,
) {
  const { context } = painter;
  const length = Math.hypot(x1 - x0, y1 - y0) || 1;
  const [dx, dy] = [((x1 - x0) / length) * size, ((y1 - y0) / length) * size];
  const [x, y] = [x1 - 2 * dx, y1 - 2 * dy];
  context.strokeStyle = context.fillStyle;
  context.lineWidth = size > 3 ? 1.5 : 1;
  context.beginPath();
  context.moveTo(x0, y0);
  context.lineTo(x, y);
  context.stroke();
  context.beginPath();
  context.arc(x0, y0, size * 0.7, 0, 2 * Math.PI);
  context.fill();
  painter.polygon(x1, y1, x - dy, y + dx, x + dy, y - dx);
}

/** Its two ends, if both of its lanes are shown. */
function lineOfLink(scene: Scene, { from, to, start, end }: Link) {
  const [y0, y1] = [from, to].map((id) => anchorY(scene, scene.window.layout.keysById.get(id)));
  if (y0 === undefined || y1 === undefined) return undefined;
  const [x0 = 0, x1 = 0] = [start, end].map((time) => Math.round(scene.scale.x(time)) + 0.5);
  return [x0, from === to ? y0 + STUB_PX : y0, x1, y1] as const;
}

/** Returns its middle, if it is shown. */
function drawLink(painter: Painter, scene: Scene, link: Link, size: number) {
  const line = lineOfLink(scene, link);
  if (!line) return undefined;
  arrow(painter, line, size);
  return [(line[0] + line[2]) / 2, (line[1] + line[3]) / 2] as const;
}

const isSparse = (scene: Scene, links: readonly Link[]) =>
  links.length * ARROW_ROOM_PX <= scene.scale.width;

function drawIfSparse(painter: Painter, scene: Scene, links: readonly Link[]): void {
  if (!isSparse(scene, links)) return;
  for (const link of links) drawLink(painter, scene, link, 2.5);
}

function drawAllWakes(painter: Painter, scene: Scene): void {
  const { scale, loader, window } = scene;
  const wakes = window.lanes.flatMap(({ facts: { kind, lane } }) => {
    const strip = kind === 'thread' && loader.strips({ track: 'states', lane })[WAITING];
    const boxes = strip ? boxesIn(strip, scale.from, scale.to) : [];
    // A merged wait counts towards the crowd, but has no one waker to draw from.
    return boxes
      .filter(({ thread }) => thread !== 0)
      .map(({ count, thread, end }) => ({
        from: count === 1 ? thread : 0,
        to: lane,
        start: end,
        end,
      }));
  });
  drawIfSparse(painter.fill(token('--text'), 0.3), scene, wakes);
}

function linksOnScreen(scene: Scene, row: number) {
  const { scale, loader, window } = scene;
  const onScreen = new Set(window.lanes.map(({ facts }) => facts.lane_id));
  return linkTracks(scene)
    .flatMap((track) =>
      (loader.strips(track)[row]?.boxes ?? []).map((box, place) => ({
        id: loader.strips(track)[row]?.values[place] ?? 0,
        row,
        process: track.lane,
        from: box.id,
        to: box.thread,
        start: box.subjectStart,
        end: box.subjectStart + box.subjectDuration,
      })),
    )
    .filter(({ start, end }) => end >= scale.from && start <= scale.to)
    .filter(({ from, to }) => onScreen.has(from) || onScreen.has(to));
}

function drawAllLinks(painter: Painter, scene: Scene): void {
  LINK_INKS.forEach(([ink, alpha], row) => {
    drawIfSparse(painter.fill(token(ink), alpha), scene, linksOnScreen(scene, row));
  });
}

function distanceToLink(scene: Scene, link: Link, x: number, y: number): number {
  const line = lineOfLink(scene, link);
  if (!line) return Infinity;
  const [x0, y0, x1, y1] = line;
  const [dx, dy] = [x1 - x0, y1 - y0];
  const along = clamp(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
}

/** What the arrow at that place stands for: a flow, a fence, or a submitted batch. The
 * selection's own arrows lie on top. */
export function arrowAt(scene: Scene, x: number, y: number): TimedSelection | undefined {
  if (y < RULER_HEIGHT) return undefined;
  for (const { role, kind, lane, from, to, start, duration, id } of scene.element) {
    if (from === null || to === null || role === 'submit' || (kind !== 'fence' && kind !== 'flow'))
      continue;
    const distance = distanceToLink(scene, { from, to, start, end: start + duration }, x, y);
    if (distance <= REACH_PX) return { kind, lane, start, duration, id };
  }
  const [link] = [FLOW_ROW, FENCE_ROW, SUBMIT_ROW].flatMap((row) => {
    const links = linksOnScreen(scene, row);
    const distances = isSparse(scene, links)
      ? links.map((each) => distanceToLink(scene, each, x, y))
      : [];
    return links[distances.indexOf(Math.min(REACH_PX, ...distances))] ?? [];
  });
  if (!link) return undefined;
  const { row, process: lane, start, end, id } = link;
  const duration = end - start;
  if (row === SUBMIT_ROW) {
    const { byKey, keysById } = scene.window.layout;
    const queue = byKey.get(keysById.get(link.to) ?? '')?.facts.lane ?? 0;
    return { kind: 'gpu-work', lane: queue, start: end, duration: 0, id: -id };
  }
  return row === FENCE_ROW
    ? { kind: 'fence', lane, start, duration, id }
    : { kind: 'flow', lane, start, duration, id: duration };
}

function drawSelectedLinks(painter: Painter, scene: Scene): void {
  const onQueue = scene.element[0]?.kind.startsWith('gpu-');
  for (const { role, kind, from, to, start, duration } of scene.element) {
    if (from === null || to === null) continue;
    painter.fill(token(role === 'submit' ? '--text' : '--accent'));
    const middle = drawLink(painter, scene, { from, to, start, end: start + duration }, 4);
    // An event may send off a crowd of flows, whose tags would cover each other.
    const isLoneFlow = kind === 'flow' && role !== 'flow-out';
    if (middle && (isLoneFlow || (role === 'submit' && onQueue))) {
      const latency = `latency ${formatDuration(duration)}`;
      painter.tag(latency, ...middle, token('--text'), token('--surface'));
    }
  }
}

function drawThreadArrows(painter: Painter, scene: Scene): void {
  for (const wait of scene.element) {
    const to = anchorY(scene, laneKey('thread', wait.lane));
    const x = scene.scale.x(wait.start + wait.duration);
    if (wait.woken_by === null || to === undefined || x < 0 || x > painter.width) continue;
    const from = anchorY(scene, laneKey('thread', wait.waker_thread_id));
    if (from === undefined && wait.role === 'stall' && x - scene.scale.x(wait.start) < 40) continue;
    const start = from ?? to + STUB_PX;
    arrow(painter.fill(token('--text')), [x, start, x, to], 4);
    const unseen = from === undefined || from < RULER_HEIGHT || from > painter.height;
    if (!unseen || to < RULER_HEIGHT || to > painter.height) continue;
    const y = to + Math.sign(start - to) * (STUB_PX + 4);
    painter.tag(wait.woken_by, x, y, token('--text'), token('--surface'));
  }
}

function drawCoreArrow(painter: Painter, scene: Scene): void {
  const [wait, readier, incoming] = ['wait', 'readier', 'incoming'].map((role) =>
    scene.element.find((row) => row.role === role),
  );
  if (!wait || !readier || !incoming) return;
  const [from, to] = [readier, incoming].map(({ cpu }) => anchorY(scene, laneKey('core', cpu)));
  if (from === undefined || to === undefined) return;
  const [x0, x1] = [scene.scale.x(wait.start + wait.duration), scene.scale.x(incoming.start)];
  arrow(painter.fill(token('--text')), [x0, from === to ? from + STUB_PX : from, x1, to], 4);
}

export function drawArrows(painter: Painter, scene: Scene): void {
  if (scene.allArrows) {
    drawAllWakes(painter, scene);
    drawAllLinks(painter, scene);
  }
  (scene.state.lanes === 'cores' ? drawCoreArrow : drawThreadArrows)(painter, scene);
  drawSelectedLinks(painter, scene);
}
