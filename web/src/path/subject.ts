// The event whose critical path is shown. It stays while the selection moves along the path.
import { useEffect, useMemo } from 'preact/hooks';
import { useView } from '../api/hooks';
import { rangeOf, isTimed, type Selection } from '../state/selection';
import { revealing, useSetting, useStore, type Change } from '../state/store';
import { setFlag } from '../timeline/arrangement';
import { laneKey, type LaneFacts } from '../timeline/layout';

/** The change that opens the Critical Path panel and lane on an event. */
export function explaining(eventId: number): Change {
  const settings = { 'range.tab': 'path', 'path.event': String(eventId) };
  return { tab: 'timeline', settings };
}

/** The change that shows a frame: its critical path, the flame charts of its thread and of its
 * cause's, and its samples. */
export function showingFrame(frame: Selection, causeThreadId?: unknown): Change {
  if (!isTimed(frame)) return revealing(frame);
  const settings = {
    'range.kind': undefined,
    'range.inside': undefined,
    'range.tab': 'range',
    'path.event': String(frame.id),
    'path.unfold': [frame.lane, Number(causeThreadId ?? frame.lane)].join('_'),
  };
  return { ...revealing(frame), range: rangeOf(frame), lanes: 'threads', settings };
}

/** Unfolds the threads that a link has asked for. It does so once, so that they can be folded. */
function useUnfolding(lanes: readonly LaneFacts[] | undefined): void {
  const [wanted, setWanted] = useSetting('path.unfold', '');
  useEffect(() => {
    if (!wanted || !lanes) return;
    const ids = wanted.split('_').map(Number);
    for (const { kind, lane, process_id, has_samples } of lanes) {
      if (kind !== 'thread' || !ids.includes(lane)) continue;
      const key = laneKey(kind, lane);
      setFlag(laneKey('process', process_id), 'collapsed', false);
      setFlag(key, 'collapsed', false);
      setFlag(key, 'hidden', false);
      if (has_samples) setFlag(key, 'flames', true);
    }
    setWanted('');
  }, [wanted, lanes, setWanted]);
}

/** The option `event-id`; without it, views take the slowest frame. */
export function useSubject() {
  return { 'event-id': useSetting('path.event', '')[0] };
}

/** The lanes, with that of the critical path while its panel is open or its event is selected. */
export function useWithPathLane(lanes: readonly LaneFacts[] | undefined): typeof lanes {
  const subject = useSubject();
  const selected = useStore(({ selection }) => (selection?.kind === 'event' ? selection.id : 0));
  const isOpen =
    useSetting('range.tab', '')[0] === 'path' || String(selected) === subject['event-id'];
  useUnfolding(lanes);
  const id = useView(isOpen ? 'explain' : null, { ...subject, limit: 1 }).data?.rows[0]?.event_id;
  return useMemo(() => {
    const any = lanes?.[0];
    if (!any || typeof id !== 'number') return lanes;
    const own = { kind: 'path', lane: id, name: 'Critical Path', process_id: null, tid: null };
    return [...lanes, { ...any, ...own, track: 'path', rows: 3, lane_id: null }];
  }, [lanes, id]);
}
