// The event whose critical path is shown. It stays while the selection moves along the path.
import { useMemo } from 'preact/hooks';
import { useView } from '../api/hooks';
import { store, useSetting, type State } from '../state/store';
import type { LaneFacts } from '../timeline/layout';

/** The change that opens the Critical Path panel and lane on an event. */
export function explaining(eventId: number): Partial<State> {
  const settings = { ...store.get().settings, 'range.tab': 'path', 'path.event': String(eventId) };
  return { tab: 'timeline', settings };
}

/** The option `event-id`; without it, views take the slowest frame. */
export function useSubject() {
  return { 'event-id': useSetting('path.event', '')[0] };
}

/** The lanes, with that of the critical path while its panel is open. */
export function useWithPathLane(lanes: readonly LaneFacts[] | undefined): typeof lanes {
  const isOpen = useSetting('range.tab', '')[0] === 'path';
  const subject = useSubject();
  const id = useView(isOpen ? 'explain' : null, { ...subject, limit: 1 }).data?.rows[0]?.event_id;
  return useMemo(() => {
    const any = lanes?.[0];
    if (!any || typeof id !== 'number') return lanes;
    const own = { kind: 'path', lane: id, name: 'Critical Path', process_id: null, tid: null };
    return [...lanes, { ...any, ...own, track: 'path', rows: 3, lane_id: null }];
  }, [lanes, id]);
}
