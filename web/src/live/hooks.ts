// Data for the timeline that keeps up with a growing capture.
import { useEffect, useState } from 'preact/hooks';
import { grown, useCapture } from '../api/captures';
import { fetchTable, viewUrl, type Options } from '../api/client';
import { useView, type Loadable } from '../api/hooks';
import type { TableData } from '../api/types';
import { Observable, useObservable } from '../state/observable';
import { seenOf, type FramesRow, type Seen } from './follow';

const RENEW_MS = 900;
/** A view of the whole capture rests for this many times as long as it took. */
const REST_RATIO = 20;
/** On a busy machine most of that time is spent waiting, and a new thread must still show soon. */
const LONGEST_REST_MS = 2000;

const NOTHING_SEEN = new Observable<Seen | undefined>(undefined);

/** As useView, for a view that reads only summaries. While the capture grows it is loaded again and
 * again, with no sign of progress, and its data keeps its identity until it differs. */
export function useRenewedView<R>(view: string | null, options?: Options): Loadable<TableData<R>> {
  const first = useView<R>(view, options);
  const url = useCapture().growing && view !== null ? viewUrl(view, options) : null;
  const [renewed, setRenewed] = useState<TableData<R>>();
  useEffect(() => {
    if (url === null) return;
    const running = new AbortController();
    let [dueMs, lastText] = [0, ''];
    const renew = async () => {
      const startMs = performance.now();
      if (startMs < dueMs) return;
      dueMs = Infinity;
      // The live bar reports a server that fails.
      const data = await fetchTable<R>(url, running.signal).catch(() => undefined);
      const endMs = performance.now();
      dueMs = Math.max(
        startMs + RENEW_MS,
        endMs + Math.min(REST_RATIO * (endMs - startMs), LONGEST_REST_MS),
      );
      const text = JSON.stringify(data ?? null);
      if (data && text !== lastText) setRenewed(data);
      lastText = text;
    };
    const unsubscribe = grown.subscribe(() => void renew());
    return () => {
      unsubscribe();
      running.abort();
      setRenewed(undefined);
    };
  }, [url]);
  return renewed?.url === url ? { ...first, data: renewed } : first;
}

/** The frames of the whole capture, merged into about this many rows. */
export function useFrameTimes(points: number): { rows: readonly FramesRow[]; loading: boolean } {
  const { id, growing } = useCapture();
  const whole = useView<FramesRow>(growing ? null : 'frame-times', { points });
  const seen = useObservable(growing ? (seenOf(id) as typeof NOTHING_SEEN) : NOTHING_SEEN);
  return seen
    ? { rows: seen.frames, loading: seen.until === 0 }
    : { rows: whole.data?.rows ?? [], loading: whole.loading };
}
