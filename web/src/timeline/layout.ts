// Stacks the lanes, and the bands within each. Sizes are in CSS pixels.
import type { Arrangement, Move } from './arrangement';
import type { TrackId } from './loader';
import type { TrackName } from './strip';

/** A row of the view "lanes". */
export interface LaneFacts {
  kind: 'process' | 'thread' | 'counter' | 'core';
  lane: number;
  name: string;
  process_id: number | null;
  tid: number | null;
  event_rows: number;
  has_markers: number;
  has_states: number;
  has_samples: number;
  low: number | null;
  high: number | null;
}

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
  height: number;
  pinnedHeight: number;
}

export const RULER_HEIGHT = 24;
/** The first band is at least this high, since the lane's name stands beside it. */
export const NAME_HEIGHT = 18;
const LANE_PADDING = 3;
const BAND_GAP = 2;

const ROW_HEIGHTS: Record<TrackName, number> = {
  events: 18,
  'core-events': 18,
  markers: 13,
  states: 14,
  runs: 18,
  samples: 12,
  'core-samples': 12,
  flames: 16,
  'core-flames': 16,
  counters: 30,
  losses: 0,
};

export const laneKey = (kind: LaneFacts['kind'], lane: number | null) => `${kind} ${lane}`;
export const isFlames = (track: TrackName) => track.endsWith('flames');
export const isFunctions = (track: TrackName) => isFlames(track) || track.endsWith('samples');

type Plan = [track: TrackName, rowCount: number][];

/** `flameRows` is 0 while the lane shows its samples one by one. */
function planBands(facts: LaneFacts, flameRows: number): Plan {
  const { kind, event_rows, has_markers, has_states, has_samples } = facts;
  if (kind === 'process') return [];
  if (kind === 'counter') return [['counters', 1]];
  if (kind === 'core') {
    return [
      ['runs', has_states],
      ['core-events', event_rows],
      flameRows ? ['core-flames', flameRows] : ['core-samples', has_samples],
    ];
  }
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
    const rowHeight = collapsed ? NAME_HEIGHT : Math.max(ROW_HEIGHTS[track], least);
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

/** Processes get a heading only when there are several. */
function shownFacts(all: readonly LaneFacts[], mode: 'threads' | 'cores'): LaneFacts[] {
  if (mode === 'cores') {
    return (['core', 'counter'] as const).flatMap((kind) => all.filter((of) => of.kind === kind));
  }
  const several = all.filter(({ kind }) => kind === 'process').length > 1;
  return all.filter(({ kind }) => kind !== 'core' && (several || kind !== 'process'));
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
    const [bands, height] = stackBands(facts.lane, plan, collapsed);
    lanes.push({ key, facts, top, height, bands, pinned: pinned.has(key), collapsed });
    top += height;
    if (pinned.has(key)) pinnedHeight = top;
  }
  return {
    lanes,
    byKey: new Map(lanes.map((lane) => [lane.key, lane])),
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
