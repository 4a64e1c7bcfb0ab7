// Stacks the lanes, and the bands within each. Sizes are in CSS pixels.
import type { ViewRow } from '../api/types';
import type { Arrangement, Move } from './arrangement';
import type { TrackId } from './loader';
import { TRACKS, type TrackName } from './tracks';

/** A row of the view "lanes". */
export type LaneFacts = ViewRow<
  'lanes',
  'kind' | 'lane' | 'name' | 'event_rows' | 'has_markers' | 'has_states' | 'has_samples'
> & { track: TrackName | null };

/** Where one track is drawn. */
export interface Band extends TrackId {
  /** From the top of its lane. */
  top: number;
  rowHeight: number;
  rowCount: number;
}

export interface Lane {
  key: string;
  facts: LaneFacts;
  top: number;
  height: number;
  bands: readonly Band[];
  pinned: boolean;
  collapsed: boolean;
}

export interface Layout {
  lanes: readonly Lane[];
  byKey: ReadonlyMap<string, Lane>;
  /** By lane id, for hidden lanes too. */
  keysById: ReadonlyMap<number | null, string>;
  height: number;
  pinnedHeight: number;
}

export const RULER_HEIGHT = 24;
/** The first band is at least this high, since the lane's name stands beside it. */
export const NAME_HEIGHT = 18;
const LANE_PADDING = 3;
const BAND_GAP = 2;

export const laneKey = (kind: string, lane: number | null) => `${kind} ${lane}`;
export const isFlames = (track: TrackName) => track.endsWith('flames');
export const isFunctions = (track: TrackName) => isFlames(track) || track.endsWith('samples');
/** The box of a frame's cause. Its name has its time; its subject is only its longest step. */
export const isCause = (track: TrackName, row: number) => track === 'path' && row === 2;

type Plan = [track: TrackName, rowCount: number][];

/** `flameRows` is 0 while the lane shows its samples one by one. */
function planBands(facts: LaneFacts, flameRows: number): Plan {
  const { kind, event_rows, has_markers, has_states, has_samples } = facts;
  if (kind === 'counter') return [['counters', 1]];
  if (kind === 'core') {
    return [
      ['runs', has_states],
      ['core-events', event_rows],
      flameRows ? ['core-flames', flameRows] : ['core-samples', has_samples],
    ];
  }
  if (kind !== 'thread') return [];
  return [
    ['events', event_rows],
    ['markers', has_markers],
    ['states', has_states],
    flameRows ? ['flames', flameRows] : ['samples', has_samples],
  ];
}

function stackBands(lane: number, plan: Plan, collapsed: boolean): [Band[], height: number] {
  const bands: Band[] = [];
  let top = LANE_PADDING;
  for (const [track, rows] of plan) {
    if (!rows || (collapsed && bands.length > 0)) continue;
    const least = bands.length === 0 && !isFlames(track) ? NAME_HEIGHT : 0;
    const rowHeight = collapsed ? NAME_HEIGHT : Math.max(TRACKS[track].rowHeight, least);
    const rowCount = collapsed ? 1 : rows;
    bands.push({ track, lane, top, rowHeight, rowCount });
    top += rowHeight * rowCount + BAND_GAP;
  }
  return [bands, Math.max(top - BAND_GAP, LANE_PADDING + NAME_HEIGHT) + LANE_PADDING];
}

function applyMoves(keys: string[], moves: readonly Move[]): void {
  for (const { key, target, side } of moves) {
    if (!keys.includes(key) || !keys.includes(target)) continue;
    keys.splice(keys.indexOf(key), 1);
    keys.splice(keys.indexOf(target) + (side === 'after' ? 1 : 0), 0, key);
  }
}

const USUAL_KINDS = ['process', 'thread', 'counter', 'core'];

/** A lane of a track's own goes after its process's; but a queue, after its leading threads. */
function lastBefore(other: LaneFacts, shown: readonly LaneFacts[], all: readonly LaneFacts[]) {
  const isSameProcess = ({ process_id }: LaneFacts) => process_id === other.process_id;
  if (other.kind !== 'queue') return shown.findLastIndex(isSameProcess);
  const presenters = all.filter(({ track }) => track === 'gpu-frames').map(({ lane }) => lane);
  const leads = ({ kind, lane, event_rows }: LaneFacts) =>
    kind === 'thread' && (event_rows > 0 || presenters.includes(lane));
  return Math.max(
    shown.findLastIndex((of) => isSameProcess(of) && leads(of)),
    shown.findIndex((of) => isSameProcess(of) && of.kind === 'thread'),
  );
}

/** Each lane once, in order. Processes get a heading only when there are several. */
function shownFacts(all: readonly LaneFacts[], mode: 'threads' | 'cores'): LaneFacts[] {
  const usual = all.filter(({ track }) => track === null);
  const others = all.filter(({ kind }) => !USUAL_KINDS.includes(kind));
  const ofKind = (kind: string) => usual.filter((of) => of.kind === kind);
  if (mode === 'cores') return [...ofKind('core'), ...others, ...ofKind('counter')];
  const several = ofKind('process').length > 1;
  const shown = usual.filter(({ kind }) => kind !== 'core' && (several || kind !== 'process'));
  const places = new Map<string, number>();
  const following = new Map<number, LaneFacts[]>();
  for (const other of others) {
    if (other.kind === 'engine') continue;
    // There may be a great many fibers, so each group's place is found only once.
    const group = `${other.kind === 'queue'} ${other.process_id}`;
    const found = places.get(group) ?? lastBefore(other, shown, all);
    places.set(group, found);
    const last = found < 0 ? shown.length : found;
    if (!following.has(last)) following.set(last, []);
    following.get(last)?.push(other);
  }
  const inOrder = shown.flatMap((of, place) => [of, ...(following.get(place) ?? [])]);
  return [...inOrder, ...(following.get(shown.length) ?? [])];
}

function addedBands(all: readonly LaneFacts[]): Map<string, Plan> {
  const plans = new Map<string, Plan>();
  for (const { kind, lane, track, rows } of all) {
    const key = laneKey(kind, lane);
    if (track !== null) plans.set(key, [...(plans.get(key) ?? []), [track, rows ?? 1]]);
  }
  return plans;
}

/** `flameRows` has, by lane key, the deepest flame chart seen so far. */
export function layOut(
  all: readonly LaneFacts[],
  mode: 'threads' | 'cores',
  arranged: Arrangement,
  flameRows: ReadonlyMap<string, number>,
): Layout {
  const factsByKey = new Map(shownFacts(all, mode).map((of) => [laneKey(of.kind, of.lane), of]));
  const [pinned, hidden] = [new Set(arranged.pinned), new Set(arranged.hidden)];
  const [folded, flames] = [new Set(arranged.collapsed), new Set(arranged.flames)];
  for (const [key, { kind }] of factsByKey) if (kind === 'path') pinned.add(key);
  const added = addedBands(all);
  const keys = [...factsByKey.keys()];
  applyMoves(keys, arranged.moves);
  keys.sort((a, b) => Number(pinned.has(b)) - Number(pinned.has(a)));

  const lanes: Lane[] = [];
  let [top, pinnedHeight] = [0, 0];
  for (const key of keys) {
    const facts = factsByKey.get(key);
    if (!facts || hidden.has(key)) continue;
    const heading = laneKey('process', facts.process_id);
    const foldedAway = key !== heading && factsByKey.has(heading) && folded.has(heading);
    if (foldedAway && !pinned.has(key)) continue;
    const collapsed = folded.has(key);
    const plan = planBands(facts, flames.has(key) ? (flameRows.get(key) ?? 1) : 0);
    const [bands, height] = stackBands(facts.lane, [...plan, ...(added.get(key) ?? [])], collapsed);
    lanes.push({ key, facts, top, height, bands, pinned: pinned.has(key), collapsed });
    top += height;
    if (pinned.has(key)) pinnedHeight = top;
  }
  return {
    lanes,
    byKey: new Map(lanes.map((lane) => [lane.key, lane])),
    keysById: new Map(
      all.filter((of) => of.lane_id).map((of) => [of.lane_id, laneKey(of.kind, of.lane)]),
    ),
    height: top,
    pinnedHeight,
  };
}

/** The part of a layout that a window shows. Pinned lanes stay put, unless they would fill it. */
export class LaneWindow {
  readonly fixedHeight: number;
  /** Those that scroll come first, since the pinned ones lie over them. */
  readonly lanes: readonly Lane[];

  constructor(
    readonly layout: Layout,
    readonly scroll: number,
    readonly height: number,
  ) {
    this.fixedHeight = layout.pinnedHeight < height * 0.8 ? layout.pinnedHeight : 0;
    const under = RULER_HEIGHT + this.fixedHeight;
    const scrolling = layout.lanes.filter(
      (lane) => !this.isFixed(lane) && this.y(lane) + lane.height > under && this.y(lane) < height,
    );
    this.lanes = [...scrolling, ...layout.lanes.filter((lane) => this.isFixed(lane))];
  }

  isFixed(lane: Lane): boolean {
    return lane.top < this.fixedHeight;
  }

  y(lane: Lane): number {
    return RULER_HEIGHT + lane.top - (this.isFixed(lane) ? 0 : this.scroll);
  }

  laneAt(y: number): Lane | undefined {
    if (y < RULER_HEIGHT) return undefined;
    return this.lanes.findLast((lane) => y >= this.y(lane) && y < this.y(lane) + lane.height);
  }

  /** The nearest scroll position that shows as much of the lane as fits. */
  scrollToShow(lane: Lane): number {
    if (this.isFixed(lane)) return this.scroll;
    const least = lane.top + lane.height + RULER_HEIGHT - this.height;
    const most = lane.top - this.fixedHeight;
    if (least > most) return this.lanes.includes(lane) ? this.scroll : most;
    return Math.min(Math.max(this.scroll, least), most);
  }
}
