// Follows a capture that is being recorded: its length, and the frames and hitches that it gains.
import { captures, grown, latestDuration, type CaptureFacts } from '../api/captures';
import { during, fetchTable, fetchView, messageOf, ns, type Options } from '../api/client';
import type { ViewRow } from '../api/types';
import { Observable } from '../state/observable';
import { store } from '../state/store';
import { currentViewport, isFollowing, setViewport } from '../timeline/viewport';

/** A row of "frame-times": `start` and `span` place some frames; the rest is the longest of them. */
export type FramesRow = ViewRow<
  'frame-times',
  'start' | 'span' | 'longest_start' | 'duration' | 'event_id' | 'thread_id'
>;

export type HitchRow = ViewRow<'hitches', 'name' | 'start' | 'duration' | 'event_id' | 'thread_id'>;

/** All that has been read of a capture's frames, up to `until`. */
export interface Seen {
  until: number;
  /** Of neighbours that would share a bar of the overview, only the longest is described. */
  frames: readonly FramesRow[];
  /** The newest first. */
  hitches: readonly HitchRow[];
  hitchCount: number;
}

const BAR_COUNT = 1000;
const HITCH_LIMIT = 200;
/** The recorder writes twice a second. A request that waits for that holds one of the server's
 * caches, so it is made only shortly before. */
const REST_MS = 400;
const RETRY_MS = 2000;
/** The server needs a few seconds of events to find the frames in. */
const UNFRAMED_NS = 3e9;

const seenById = new Map<number, Observable<Seen>>();

export function seenOf(id: number): Observable<Seen> {
  const seen =
    seenById.get(id) ?? new Observable<Seen>({ until: 0, frames: [], hitches: [], hitchCount: 0 });
  seenById.set(id, seen);
  return seen;
}

/** Whether this page has watched the capture grow. */
export function wasFollowed(id: number): boolean {
  return seenById.has(id);
}

function thinOut(frames: readonly FramesRow[], until: number): readonly FramesRow[] {
  if (frames.length <= 2 * BAR_COUNT) return frames;
  const bars = new Map<number, FramesRow>();
  for (const row of frames) {
    const place = Math.floor((row.start / until) * BAR_COUNT);
    const bar = bars.get(place) ?? row;
    const longest = row.duration > bar.duration ? row : bar;
    bars.set(place, { ...longest, start: bar.start, span: row.start + row.span - bar.start });
  }
  return [...bars.values()];
}

async function readNewest(id: number, to: number, signal: AbortSignal): Promise<void> {
  const { until, frames, hitches, hitchCount } = seenOf(id).get();
  const from = frames.length > 0 ? until : Math.max(0, Math.min(until, to - UNFRAMED_NS));
  const newest: Options = { ...during({ from, to }), newest: true };
  const points = Math.ceil((BAR_COUNT * (to - from)) / to);
  const more = await fetchView<FramesRow>('frame-times', { ...newest, points }, signal);
  const { rows } = await fetchView<HitchRow>('hitches', newest, signal);
  seenOf(id).set({
    until: to,
    frames: thinOut([...frames, ...more.rows], to),
    hitches: rows.length
      ? [...rows.toSorted((a, b) => b.start - a.start), ...hitches].slice(0, HITCH_LIMIT)
      : hitches,
    hitchCount: hitchCount + rows.length,
  });
}

function replaceFacts(facts: CaptureFacts): void {
  captures.set(captures.get().map((each) => (each.id === facts.id ? facts : each)));
}

/** Has the open tab load again, with all that has been recorded so far. */
export function catchUp(id: number): void {
  const facts = captures.get()[id];
  if (facts && facts.duration < latestDuration(facts)) {
    replaceFacts({ ...facts, duration: latestDuration(facts) });
  }
}

/** A hidden page asks for nothing. */
async function rest(ms: number, signal: AbortSignal): Promise<void> {
  do await new Promise((wake) => setTimeout(wake, ms));
  while (document.hidden && !signal.aborted);
}

/** Follows the open capture until the signal aborts, or the recorder ends. */
export async function follow(
  id: number,
  signal: AbortSignal,
  report: (failure: string | undefined) => void,
): Promise<void> {
  let tab = store.get().tab;
  const unsubscribe = store.subscribe((state) => {
    if (state.tab !== tab) catchUp(id);
    tab = state.tab;
    // What is selected must not glide away, and its panels show only while the timeline is paused.
    if (state.capture === id && isFollowing() && (state.selection ?? state.range)) {
      setViewport(currentViewport(), 'replace');
    }
  });
  signal.addEventListener('abort', unsubscribe);
  for (let isFirst = true; !signal.aborted;) {
    try {
      const after = seenOf(id).get().until;
      const url = `api/captures/${id}/growth?after=${ns(after)}`;
      const [facts] = (await fetchTable<CaptureFacts>(url, signal)).rows;
      if (!facts?.growing) return facts && replaceFacts(facts);
      const resting = rest(facts.duration > after ? REST_MS : 0, signal);
      grown.set({ ...grown.get(), [id]: facts.duration });
      if (isFirst) replaceFacts(facts);
      isFirst = false;
      if (facts.duration > after) await readNewest(id, facts.duration, signal);
      report(undefined);
      await resting;
    } catch (error) {
      report(messageOf(error));
      await rest(RETRY_MS, signal);
    }
  }
}
