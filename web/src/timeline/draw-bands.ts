// Draws what lies in a lane: one function for each shape of track.
import { formatDuration } from '../ui/format';
import { token } from '../ui/theme';
import { isCause, isFlames, type Band, type Lane } from './layout';
import { cssColor, inkOn, type Painter } from './paint';
import { Ribbon } from './ribbon';
import { lossBands, type Scene } from './scene';
import { boxesIn, placeAt, READY, RUNNING, WAITING, type Box } from './strip';
import { TRACKS, type TrackName } from './tracks';

type DrawBand = (painter: Painter, scene: Scene, band: Band, top: number, lane: Lane) => void;

const NAMED_PX = 24;
const NAMED_STATE_PX = 45;
const NAME_CHARACTERS = 150;
const DIMMED = 0.22;
const SAMPLE_PX = 3;
const HATCH_PX = 7;
/** A row with more boxes than this is drawn as a Ribbon. */
const CROWDED_COUNT = 64;

function visibleBoxes({ loader, scale }: Scene, band: Band, row: number): readonly Box[] {
  const strip = loader.strips(band)[row];
  const boxes = strip ? boxesIn(strip, scale.from, scale.to) : [];
  return boxes.filter((box) => box.end >= scale.from && box.start <= scale.to);
}

/** Merged boxes are paler the emptier they are, which lets a rare long one stand out. */
function strength(box: Box): number {
  return box.count === 1 || box.rare ? 1 : 0.3 + 0.5 * box.fill;
}

function isDimmed(scene: Scene, track: TrackName, box: Box): boolean {
  const { search, functionName } = scene;
  const { selection } = scene.state;
  // A box has only the start of a long name.
  if (track.endsWith('calls') && selection?.kind === 'function' && functionName !== undefined) {
    return box.style.name.slice(0, NAME_CHARACTERS) !== functionName.slice(0, NAME_CHARACTERS);
  }
  if (isFlames(track) || track.endsWith('samples')) {
    return selection?.kind === 'function' && box.id !== 0 && box.id !== selection.id;
  }
  return search !== '' && track !== 'runs' && !box.style.name.toLowerCase().includes(search);
}

function label(painter: Painter, left: number, right: number, y: number, ...texts: string[]): void {
  const [name = '', aside = ''] = texts;
  const x = Math.max(left, 0) + 4;
  const room = Math.min(right, painter.width) - x - 3;
  const taken = painter.text(name, x, y, room) + 8;
  if (aside === '' || taken + painter.measure(aside) > room) return;
  painter.fill(painter.context.fillStyle as string, 0.7).text(aside, x + taken, y);
}

const drawBoxes: DrawBand = (painter, scene, band, top) => {
  const { scale } = scene;
  const height = band.rowHeight - 1;
  const flames = isFlames(band.track);
  const [firstRow, endRow] = [0, scene.window.height].map((y) => (y - top) / band.rowHeight);
  const rowLimit = Math.min(band.rowCount, endRow ?? 0);
  for (let row = Math.max(0, Math.floor(firstRow ?? 0)); row < rowLimit; row++) {
    const y = top + row * band.rowHeight;
    const boxes = visibleBoxes(scene, band, row);
    const ribbon = boxes.length > CROWDED_COUNT ? new Ribbon(painter) : undefined;
    for (const box of boxes) {
      const [left, right] = [scale.x(box.start), scale.x(box.end)];
      const color = cssColor(box.style.color);
      const whole = flames || box.count === 1;
      const dimmed = isDimmed(scene, band.track, box);
      const alpha = dimmed ? DIMMED : flames ? 0.55 : strength(box);
      const end = whole && right - left > 3 ? right - 1 : right;
      const named = whole && right - left >= NAMED_PX;
      if (ribbon && !named) ribbon.span(left, end, color, alpha);
      else painter.fill(color, alpha).span(left, end, y, height);
      if (!named) continue;
      painter.fill(dimmed ? token('--text-faint') : flames ? token('--text') : inkOn(color));
      const isBare = flames || isCause(band.track, row) || right - left < 90;
      const aside = isBare ? '' : formatDuration(box.subjectDuration);
      label(painter, left, right, y + height / 2 + 0.5, box.style.name, aside);
    }
    ribbon?.draw(y, height);
  }
};

const drawMarkers: DrawBand = (painter, scene, band, top) => {
  const boxes = visibleBoxes(scene, band, 0);
  const middle = top + band.rowHeight / 2;
  boxes.forEach((box, place) => {
    const x = scene.scale.x(box.start);
    const alpha = isDimmed(scene, band.track, box) ? DIMMED : 1;
    painter.fill(cssColor(box.style.color), alpha);
    painter.polygon(x, middle - 5, x + 4.5, middle + 4, x - 4.5, middle + 4);
    const room = scene.scale.x(boxes[place + 1]?.start ?? scene.scale.to) - x - 16;
    if (room > 2 * NAMED_PX) {
      painter.fill(token('--text-muted'), alpha).text(box.style.name, x + 8, middle + 0.5, room);
    }
  });
};

/** Running is a full bar, ready a half one and waiting a line, so colour is never the only sign. */
const drawStates: DrawBand = (painter, scene, band, top) => {
  const { scale } = scene;
  const middle = top + band.rowHeight / 2;
  const looks = [
    [WAITING, token('--state-waiting'), 2],
    [READY, token('--state-ready'), 6],
    [RUNNING, token('--state-running'), band.rowHeight - 2],
  ] as const;
  for (const [row, color, height] of looks) {
    const boxes = visibleBoxes(scene, band, row);
    const ribbon = boxes.length > CROWDED_COUNT ? new Ribbon(painter) : undefined;
    for (const box of boxes) {
      const [left, right] = [scale.x(box.start), scale.x(box.end)];
      const share = box.count > 1 ? box.fill : Math.min(1, right - left);
      const alpha = row === WAITING ? 1 : 0.25 + 0.75 * share;
      const [start, end] = [Math.max(left, 0), Math.min(right, painter.width)];
      const named = box.count === 1 && end - start >= NAMED_STATE_PX;
      if (ribbon && !named) ribbon.span(left, right, color, alpha);
      else painter.fill(color, alpha).span(left, right, middle - height / 2, height);
      if (!named) continue;
      if (row === RUNNING) {
        const name = end - start > 120 ? box.style.name : box.style.name.replace(/.* on /, '');
        label(painter.fill(inkOn(color)), left, right, middle + 0.5, name);
      } else if (row === WAITING) {
        const length = formatDuration(box.subjectDuration);
        const whole = `${box.style.name}, ${length}`;
        const text = painter.measure(whole) + 30 > end - start ? length : whole;
        const width = painter.measure(text);
        if (width + 30 > end - start) continue;
        const x = (start + end - width) / 2;
        painter.fill(token('--surface')).rect(x - 5, middle - 2, width + 10, 4);
        painter.fill(token('--text-muted')).text(text, x, middle + 0.5);
      }
    }
    ribbon?.draw(middle - height / 2, height);
  }
};

const drawSamples: DrawBand = (painter, scene, band, top) => {
  const { scale } = scene;
  const boxes = visibleBoxes(scene, band, 0);
  if (boxes.length === 0) return;
  const ribbon = new Ribbon(painter);
  for (const box of boxes) {
    const [left, right] = [scale.x(box.start), scale.x(box.end)];
    if (box.style.name === '') {
      const alpha = box.count === 1 ? 0.35 : 0.25 + 0.45 * box.fill;
      ribbon.span(left, right, token('--text-muted'), alpha);
    } else {
      const alpha = isDimmed(scene, band.track, box) ? DIMMED : 1;
      ribbon.span(left - SAMPLE_PX / 2, right + SAMPLE_PX / 2, cssColor(box.style.color), alpha);
    }
  }
  ribbon.draw(top + 1, band.rowHeight - 2);
};

const drawCounter: DrawBand = (painter, { loader, scale }, band, top, { facts }) => {
  const strip = loader.strips(band)[0];
  if (!strip || facts.low === null || facts.high === null) return;
  // In a growing capture, the newest values may lie outside what the lane's facts know.
  const known = strip.values.filter(Number.isFinite);
  const floor = known.reduce((least, value) => Math.min(least, value), Math.min(0, facts.low));
  const ceiling = known.reduce((most, value) => Math.max(most, value), Math.max(0, facts.high));
  const yOf = (value: number) =>
    top + (band.rowHeight - 1) * (1 - (value - floor) / (ceiling - floor || 1));
  const color = cssColor(facts.lane);
  let previous: number | undefined;
  for (let place = placeAt(strip, scale.from); place < strip.boxes.length; place++) {
    const left = scale.x(strip.boxes[place]?.start ?? 0);
    if (left > painter.width) break;
    const right = scale.x(strip.boxes[place + 1]?.start ?? scale.to);
    const [low = 0, high = 0, last = 0] = strip.values.slice(3 * place, 3 * place + 3).map(yOf);
    const [peak, trough] = [Math.min(high, previous ?? high), Math.max(low, previous ?? low)];
    previous = Number.isFinite(last) ? last : undefined;
    if (previous === undefined) continue;
    const area = [Math.min(last, yOf(0)), Math.abs(yOf(0) - last) + 1] as const;
    if (Math.round(right) > Math.round(left)) painter.fill(color, 0.2).span(left, right, ...area);
    painter.fill(color).span(left, right, last, 1);
    if (left >= 0) painter.rect(left, peak, 1, trough - peak + 1);
  }
};

/** Holes in the data are hatched from top to bottom. Lesser flaws get a line along the foot. */
function drawLosses(painter: Painter, scene: Scene, band: Band, top: number, height: number): void {
  const { scale } = scene;
  for (const box of visibleBoxes(scene, band, 0)) {
    const left = Math.max(scale.x(box.start), 0);
    const right = Math.min(Math.max(scale.x(box.end), left + 2), painter.width);
    painter
      .fill(token('--lost'), right - left < HATCH_PX ? 0.5 : 0.1)
      .span(left, right, top, height);
    if (right - left < HATCH_PX) continue;
    painter.fill(token('--lost'), 0.4).context.save();
    painter.context.beginPath();
    painter.context.rect(left, top, right - left, height);
    painter.context.clip();
    for (let x = left - height; x < right; x += HATCH_PX) {
      painter.polygon(
        x,
        top + height,
        x + height,
        top,
        x + height + 1.5,
        top,
        x + 1.5,
        top + height,
      );
    }
    painter.context.restore();
    if (right - left < painter.measure(box.style.name) + 20) continue;
    painter.tag(
      box.style.name,
      (left + right) / 2,
      top + 12,
      token('--surface'),
      token('--danger'),
    );
  }
  painter.fill(token('--warning'));
  for (const box of visibleBoxes(scene, band, 1)) {
    painter.span(scale.x(box.start), scale.x(box.end), top + height - 3, 2);
  }
}

const SHAPES = {
  boxes: drawBoxes,
  markers: drawMarkers,
  states: drawStates,
  samples: drawSamples,
  graph: drawCounter,
};

export function drawBands(painter: Painter, scene: Scene, lane: Lane): void {
  const top = scene.window.y(lane);
  for (const band of lane.bands) {
    SHAPES[TRACKS[band.track].shape ?? 'boxes'](painter, scene, band, top + band.top, lane);
  }
  for (const band of lossBands(lane)) drawLosses(painter, scene, band, top, lane.height);
}
