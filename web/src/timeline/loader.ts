// Keeps the strips of the tracks on screen up to date. What it has stays until something better
// has come, so that the last picture can be stretched at once.
import { during, fetchView, messageOf, ns } from '../api/client';
import type { TimeRange } from '../state/selection';
import { unpack, type PackedStrip, type Strip } from './strip';
import type { TrackName } from './tracks';

export interface TrackId {
  track: TrackName;
  lane: number;
}

interface Loaded extends TimeRange {
  resolution: number;
  /** By row. A row with nothing in it is a hole. */
  strips: (Strip | undefined)[];
}

/** In widths of the viewport: how much more is loaded on each side, and when that is renewed. */
const LOADED_MARGIN = 0.2;
const LEAST_MARGIN = 0.08;
const SPARE_TRACK_COUNT = 150;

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
  want(tracks: readonly TrackId[], viewport: TimeRange, width: number): void {
    if (this.request || this.error !== undefined) return;
    // A power of two, so that boxes merge in the same way from one request to the next.
    const pixel = (viewport.to - viewport.from) / width;
    const resolution = 2 ** Math.max(0, Math.ceil(Math.log2(pixel)));
    const needed = this.widen(viewport, LEAST_MARGIN);
    const stale = tracks.filter((id) => {
      const have = this.loaded.get(keyOf(id));
      return have?.resolution !== resolution || have.from > needed.from || have.to < needed.to;
    });
    if (stale.length === 0) return;
    if (this.loaded.size > tracks.length + SPARE_TRACK_COUNT) this.keepOnly(tracks);
    void this.load(stale, this.widen(viewport, LOADED_MARGIN), resolution);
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

  private async load(tracks: readonly TrackId[], range: TimeRange, resolution: number) {
    const { signal } = (this.request = new AbortController());
    const lanes: Partial<Record<TrackName, number[]>> = {};
    for (const { track, lane } of tracks) (lanes[track] ??= []).push(lane);
    try {
      const options = { ...during(range), resolution: ns(resolution), ...lanes };
      const { rows } = await fetchView<PackedStrip>('timeline', options, signal);
      if (signal.aborted) return;
      for (const id of tracks) this.loaded.set(keyOf(id), { ...range, resolution, strips: [] });
      for (const row of rows) {
        const loaded = this.loaded.get(keyOf(row));
        if (loaded) loaded.strips[row.row] = unpack(row);
      }
    } catch (error) {
      if (signal.aborted) return;
      this.error = messageOf(error);
    }
    this.request = undefined;
    this.onChange();
  }
}
