// Draws the arrows that meet GPU queues: submits, and signals to where work resumed.
import { anchorY, arrow, ARROW_ROOM_PX } from '../timeline/draw-arrows';
import { laneKey } from '../timeline/layout';
import type { Painter } from '../timeline/paint';
import type { Scene } from '../timeline/scene';
import { formatDuration } from '../ui/format';
import { token } from '../ui/theme';

interface Arrow {
  /** The keys of lanes. */
  from: string;
  to: string;
  start: number;
  end: number;
}

/** By the rows of the track "gpu-arrows": the kind of the other lane, and whether it is the source. */
const ROWS = [
  ['thread', true],
  ['queue', true],
  ['thread', false],
  ['thread', true],
] as const;
const SUBMITS = [0];
const FENCES = [1, 2, 3];
const LOOP_PX = 20;

function arrowsIn({ window, loader, scale }: Scene, rows: readonly number[]): Arrow[] {
  return window.lanes.flatMap(({ key, facts }) =>
    ROWS.flatMap(([kind, isSource], row) => {
      if (facts.kind !== 'queue' || !rows.includes(row)) return [];
      const boxes = loader.strips({ track: 'gpu-arrows', lane: facts.lane })[row]?.boxes ?? [];
      return boxes
        .filter(({ start, end }) => end >= scale.from && start <= scale.to)
        .map(({ start, end, thread }) => {
          const other = laneKey(kind, thread);
          return { from: isSource ? other : key, to: isSource ? key : other, start, end };
        });
    }),
  );
}

/** Returns its middle, if both of its lanes are shown. */
function draw(painter: Painter, scene: Scene, { from, to, start, end }: Arrow, size: number) {
  const [y0, y1] = [anchorY(scene, from), anchorY(scene, to)];
  if (y0 === undefined || y1 === undefined) return undefined;
  const [x0, x1] = [scene.scale.x(start), scene.scale.x(end)];
  arrow(painter, [x0, from === to ? y0 + LOOP_PX : y0, x1, y1], size);
  return [(x0 + x1) / 2, (y0 + y1) / 2] as const;
}

function drawAll(painter: Painter, scene: Scene, rows: readonly number[], color: string): void {
  const arrows = arrowsIn(scene, rows);
  if (arrows.length * ARROW_ROOM_PX > painter.width) return;
  painter.fill(color, rows === SUBMITS ? 0.25 : 0.7);
  for (const each of arrows) draw(painter, scene, each, 2.5);
}

export function drawGpuArrows(painter: Painter, scene: Scene): void {
  if (scene.allArrows) {
    drawAll(painter, scene, SUBMITS, token('--text'));
    drawAll(painter, scene, FENCES, token('--accent'));
  }
  const onQueue = scene.element[0]?.kind.startsWith('gpu-');
  for (const { role, from, to, start, duration } of scene.element) {
    if (from === null || to === null) continue;
    painter.fill(token(role === 'submit' ? '--text' : '--accent'));
    const middle = draw(painter, scene, { from, to, start, end: start + duration }, 4);
    if (middle && role === 'submit' && onQueue) {
      const latency = `latency ${formatDuration(duration)}`;
      painter.tag(latency, ...middle, token('--text'), token('--surface'));
    }
  }
}
