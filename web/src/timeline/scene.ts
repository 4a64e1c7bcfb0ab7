// All that one picture of the timeline is made from, and what lies where in it.
import type { ElementRow } from '../details/element';
import { sameSelection, TIMED_KINDS, type TimedSelection } from '../state/selection';
import type { State } from '../state/store';
import type { Bookmark } from './bookmarks';
import { isFlames, type Band, type Lane, type LaneWindow } from './layout';
import type { Loader, TrackId } from './loader';
import { boxesIn, distanceTo, nearestBox, placeAt, RUNNING, type Box } from './strip';
import { TRACKS } from './tracks';
import type { Scale } from './viewport';

export interface Scene {
  scale: Scale;
  window: LaneWindow;
  loader: Loader;
  state: State;
  /** What Element Details says about the selection. */
  element: readonly ElementRow[];
  bookmarks: readonly Bookmark[];
  /** In lower case. Events and markers that don't hold it are dimmed. */
  search: string;
  /** The name of the selected function. Calls of others are dimmed. */
  functionName: string | undefined;
  allArrows: boolean;
}

/** A box, and where it is. */
export interface Hit {
  lane: Lane;
  band: Band;
  row: number;
  box: Box;
  /** The time of a context switch at the box's edge, if that is what is meant. */
  switchTime?: number;
}

const REACH_PX = 4;
const EDGE_PX = 2.5;

const isOfCore = ({ track }: Band) => track === 'core-events' || track === 'core-calls';

/** It stands for the events of more threads than can be read at this zoom. */
export const isStandIn = ({ band, box }: Hit) => isOfCore(band) && !box.thread;

export function selectionOf(hit: Hit): TimedSelection | null {
  const { band, box, switchTime } = hit;
  const { subjectStart: start, subjectDuration: duration, thread } = box;
  const { selects: kind, ofThread } = TRACKS[band.track];
  if (!kind || isStandIn(hit) || (band.track === 'path' && !thread)) return null;
  if (switchTime !== undefined) {
    return { kind: 'switch', lane: band.lane, start: switchTime, duration: 0, id: 0 };
  }
  const id = TIMED_KINDS[kind].hasId ? box.id : 0;
  return { kind, lane: ofThread ? thread : band.lane, start, duration, id };
}

/** The rows that share one line of a band: all three for states, and else the one. */
export function rowsOnLine(band: Band, line: number): number[] {
  return band.track === 'states' ? [0, 1, 2] : [line];
}

export function lineOf({ band, row }: Pick<Hit, 'band' | 'row'>): number {
  return band.track === 'states' ? 0 : row;
}

export function lineY(scene: Scene, hit: Pick<Hit, 'lane' | 'band' | 'row'>): number {
  return scene.window.y(hit.lane) + hit.band.top + lineOf(hit) * hit.band.rowHeight;
}

export function nearestOnLine(scene: Scene, lane: Lane, band: Band, line: number, time: number) {
  let best: Hit | undefined;
  for (const row of rowsOnLine(band, line)) {
    const strip = scene.loader.strips(band)[row];
    const isHeld = band.track === 'counters';
    const box = strip && (isHeld ? strip.boxes[placeAt(strip, time)] : nearestBox(strip, time));
    if (box && (!best || distanceTo(box, time) < distanceTo(best.box, time))) {
      best = { lane, band, row, box };
    }
  }
  return best;
}

function switchAt(scene: Scene, { lane, band }: Hit, time: number): Hit | undefined {
  const strip = scene.loader.strips(band)[RUNNING];
  const box = strip && nearestBox(strip, time);
  const edge = EDGE_PX * scene.scale.nsPerPixel;
  if (box?.count !== 1 || box.end - box.start < 4 * edge) return undefined;
  const switchTime = [box.start, box.end].find((each) => Math.abs(each - time) <= edge);
  return switchTime === undefined ? undefined : { lane, band, row: RUNNING, box, switchTime };
}

/** A lane's own losses, and those of no one thread. */
export function lossBands({ facts }: Lane): Band[] {
  const lanes = facts.kind === 'thread' ? [facts.lane, 0] : facts.kind === 'process' ? [] : [0];
  return lanes.map((lane) => ({ track: 'losses', lane, top: 0, rowHeight: 0, rowCount: 2 }));
}

/** The links of the processes that have lanes on screen. */
export function linkTracks({ window, allArrows }: Scene): TrackId[] {
  const lanes = allArrows ? window.lanes : [];
  const processes = new Set(lanes.flatMap(({ facts }) => facts.process_id ?? []));
  return [...processes].map((lane) => ({ track: 'links', lane }));
}

export function hitAt(scene: Scene, x: number, y: number): Hit | undefined {
  const lane = scene.window.laneAt(y);
  if (!lane) return undefined;
  const time = scene.scale.time(x);
  const isNear = (hit?: Hit) =>
    hit && distanceTo(hit.box, time) <= REACH_PX * scene.scale.nsPerPixel;
  for (const band of lane.bands) {
    const line = Math.floor((y - scene.window.y(lane) - band.top) / band.rowHeight);
    if (line < 0 || line >= band.rowCount) continue;
    const hit = nearestOnLine(scene, lane, band, line, time);
    if (hit && band.track === 'counters' && hit.box.start <= time) return hit;
    if (hit && isNear(hit)) return (band.track === 'states' && switchAt(scene, hit, time)) || hit;
  }
  return lossBands(lane)
    .flatMap((band) => [0, 1].map((row) => nearestOnLine(scene, lane, band, row, time)))
    .find(isNear);
}

/** The boxes on screen that stand for the selection. On a core, an event may have several. */
export function selectedHits(scene: Scene, selection: TimedSelection): Hit[] {
  const { start, duration, kind } = selection;
  const wanted = kind === 'switch' ? { ...selection, kind: 'state' as const } : selection;
  const hits: Hit[] = [];
  for (const lane of scene.window.lanes) {
    for (const band of lane.bands) {
      const last = isOfCore(band) ? start + duration : start;
      scene.loader.strips(band).forEach((strip, row) => {
        if (!strip || lineOf({ band, row }) >= band.rowCount) return;
        for (const box of boxesIn(strip, start, last)) {
          const hit = { lane, band, row, box };
          const holdsSample =
            kind === 'sample' && isFlames(band.track) && box.thread === wanted.lane;
          if (holdsSample ? !distanceTo(box, start) : sameSelection(selectionOf(hit), wanted)) {
            hits.push(hit);
          }
        }
      });
    }
  }
  return hits;
}
