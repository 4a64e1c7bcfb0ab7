// Draws arrows from the thread that readied another to the end of the other's wait.
import { token } from '../ui/theme';
import { laneKey, RULER_HEIGHT } from './layout';
import type { Painter } from './paint';
import type { Scene } from './scene';
import { boxesIn, WAITING } from './strip';

/** With less room than this for each, arrows hide more than they show. */
export const ARROW_ROOM_PX = 24;
const STUB_PX = 24;

/** The middle of a lane's scheduling band, on screen or off. */
export function anchorY({ window }: Scene, key: string): number | undefined {
  const lane = window.layout.byKey.get(key);
  if (!lane) return undefined;
  const band = lane.bands.find(({ track }) => ['states', 'runs', 'gpu-work'].includes(track));
  return window.y(lane) + (band ? band.top + band.rowHeight / 2 : lane.height / 2);
}

export function arrow(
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

function drawAllArrows(painter: Painter, scene: Scene): void {
  const { scale, loader, window } = scene;
  const wakes = window.lanes.flatMap(({ key, facts }) => {
    const strip = loader.strips({ track: 'states', lane: facts.lane })[WAITING];
    const boxes = strip && facts.kind === 'thread' ? boxesIn(strip, scale.from, scale.to) : [];
    return boxes.filter((box) => box.thread !== 0).map((box) => ({ key, box }));
  });
  if (wakes.length * ARROW_ROOM_PX > painter.width) return;
  painter.fill(token('--text'), 0.3);
  for (const { key, box } of wakes) {
    const [from, to] = [anchorY(scene, laneKey('thread', box.thread)), anchorY(scene, key)];
    const x = Math.round(scale.x(box.end)) + 0.5;
    if (box.count === 1 && from !== undefined && to !== undefined)
      arrow(painter, [x, from, x, to], 2.5);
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
  if (scene.state.lanes === 'cores') return drawCoreArrow(painter, scene);
  if (scene.allArrows) drawAllArrows(painter, scene);
  drawThreadArrows(painter, scene);
}
