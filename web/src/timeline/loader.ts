// Keeps the strips of the tracks on screen up to date. What it has stays until something better
// has come, so that the last picture can be stretched at once.
import { during, fetchView, messageOf, ns } from '../api/client';
import type { TimeRange } from '../state/selection';
import { continued, unpack, type PackedStrip, type Strip } from './strip';
import type { TrackName } from './tracks';

export interface TrackId {
  track: TrackName;
  lane: number;
}

interface Loaded extends TimeRange {
  resolution: number;
  /** By row. A row with nothing in it is a hole. */
  strips: (Strip | undefined)[];
  /** It was put together from several answers, so a box at a seam may count a row twice. */
  hasSeams?: boolean;
}

/** What one request loads. With a `seam`, what the tracks have up to that time is kept. */
interface Part {
  tracks: readonly TrackId[];
  seam?: number;
}

/** In widths of the viewport: how much more is loaded on each side, and when that is renewed. */
const LOADED_MARGIN = 0.2;
const LEAST_MARGIN = 0.08;
const SPARE_TRACK_COUNT = 150;

/** The tracks that may be crowded, and whose rows are all there at a checkpoint. While the timeline
 * follows a recording, only their new ends are loaded. */
const CONTINUED_TRACKS: readonly TrackName[] = [
  'events',
  'core-events',
  'calls',
  'core-calls',
  'states',
  'runs',
];

const keyOf = ({ track, lane }: TrackId) => `${track} ${lane}`;

export class Loader {
  error: string | undefined;
  private readonly loaded = new Map<string, Loaded>();
  private request: AbortController | undefined;

  constructor(
    private readonly captureDuration: () => number,
    private readonly onChange: () => void,
  ) {}

  get busy(): boolean {
    return this.request !== undefined;
  }

  strips(id: TrackId): readonly (Strip | undefined)[] {
    return this.loaded.get(keyOf(id))?.strips ?? [];
  }

  /** Call it for each picture. One request runs at a time, so a fast drag makes no queue. */
  want(tracks: readonly TrackId[], viewport: TimeRange, width: number, isFollowing: boolean): void {
    if (this.request || this.error !== undefined) return;
    // A power of two, so that boxes merge in the same way from one request to the next.
    const pixel = (viewport.to - viewport.from) / width;
    const resolution = 2 ** Math.max(0, Math.ceil(Math.log2(pixel)));
    const needed = this.widen(viewport, LEAST_MARGIN);
    /** Up to where the track is good, from the start of what is needed. */
    const reachOf = (id: TrackId) => {
      const have = this.loaded.get(keyOf(id));
      const fits = have?.resolution === resolution && have.from <= needed.from;
      return fits && (isFollowing || !have.hasSeams) ? have.to : -1;
    };
    const stale = tracks.filter((id) => reachOf(id) < needed.to);
    if (stale.length === 0) return;
    if (this.loaded.size > tracks.length + SPARE_TRACK_COUNT) this.keepOnly(tracks);
    const range = this.widen(viewport, LOADED_MARGIN);
    const short = stale.filter(
      (id) => isFollowing && CONTINUED_TRACKS.includes(id.track) && reachOf(id) > range.from,
    );
    const seam = Math.max(...short.map(reachOf));
    const continuing = short.filter((id) => reachOf(id) === seam);
    const whole = stale.filter((id) => !continuing.includes(id));
    void this.load([{ tracks: continuing, seam }, { tracks: whole }], range, resolution);
  }

  /** Has everything loaded again, as when names and colours have changed. */
  invalidate(): void {
    this.request?.abort();
    this.request = this.error = undefined;
    for (const each of this.loaded.values()) each.resolution = 0;
  }

  private widen({ from, to }: TimeRange, fraction: number): TimeRange {
    const margin = (to - from) * fraction;
    const inside = (time: number) => Math.min(Math.max(time, 0), this.captureDuration());
    return { from: inside(from - margin), to: inside(to + margin) };
  }

  private keepOnly(tracks: readonly TrackId[]): void {
    const kept = new Set(tracks.map(keyOf));
    for (const key of this.loaded.keys()) if (!kept.has(key)) this.loaded.delete(key);
  }

  private async load(parts: readonly Part[], range: TimeRange, resolution: number) {
    const { signal } = (this.request = new AbortController());
    try {
      for (const part of parts) await this.loadPart(part, range, resolution, signal);
    } catch (error) {
      if (!signal.aborted) this.error = messageOf(error);
    }
    if (signal.aborted) return;
    this.request = undefined;
    this.onChange();
  }

  private async loadPart(
    { tracks, seam }: Part,
    range: TimeRange,
    resolution: number,
    signal: AbortSignal,
  ) {
    if (tracks.length === 0) return;
    const lanes: Partial<Record<TrackName, number[]>> = {};
    for (const { track, lane } of tracks) (lanes[track] ??= []).push(lane);
    const asked = { from: seam ?? range.from, to: range.to };
    const options = { ...during(asked), resolution: ns(resolution), ...lanes };
    const { rows } = await fetchView<PackedStrip>('timeline', options, signal);
    if (signal.aborted) return;
    const hasSeams = seam !== undefined;
    for (const id of tracks) {
      const strips = hasSeams ? [...this.strips(id)] : [];
      this.loaded.set(keyOf(id), { ...range, resolution, strips, hasSeams });
    }
    for (const row of rows) {
      const strips = this.loaded.get(keyOf(row))?.strips;
      if (strips) strips[row.row] = continued(strips[row.row], unpack(row), range.from);
    }
  }
}
