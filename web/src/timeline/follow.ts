// Keeps the lane that matters on screen: the selection's, or the one that a link names.
import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ElementRow } from '../details/element';
import { isTimed, rangeOf, type Selection } from '../state/selection';
import { store, update, useSetting, useStore, type Change } from '../state/store';
import { setFlag } from './arrangement';
import { selectionLaneKey } from './draw';
import { laneKey, LaneWindow } from './layout';
import { bringIntoView } from './viewport';

/** The selections whose lanes have been shown, and the one that the page was loaded with. The user
 * may have hidden the lane of one of these since. */
const alreadyShown = new WeakSet<Selection>([store.get().selection ?? []].flat());

/** Brings each new selection on screen once, and for that shows its lane and its process. */
export function useFollowSelection(
  window: LaneWindow,
  scroller: RefObject<HTMLElement>,
  element: ElementRow | undefined,
): void {
  const selection = useStore((state) => state.selection);
  const followed = useRef<{ inTime: Selection | null; inLanes: Selection | null }>({
    inTime: store.get().viewport && selection,
    inLanes: null,
  }).current;
  const hiddenProcess = element && !element.visible ? element.process_id : null;
  useLayoutEffect(() => {
    if (!isTimed(selection) || window.height === 0) return;
    if (followed.inTime !== selection) bringIntoView(rangeOf((followed.inTime = selection)));
    if (followed.inLanes === selection) return;
    const key = selectionLaneKey(selection, window.layout);
    const lane = window.layout.byKey.get(key);
    if (lane) {
      alreadyShown.add((followed.inLanes = selection));
      if (scroller.current) scroller.current.scrollTop = window.scrollToShow(lane);
    } else if (!alreadyShown.has(selection)) {
      setFlag(key, 'hidden', false);
      const { processes } = store.get();
      if (hiddenProcess !== null && !processes.includes(hiddenProcess)) {
        update({ processes: [...processes, hiddenProcess] }, 'replace');
      }
    }
  }, [selection, hiddenProcess, window, scroller, followed]);
}

/** After a change between threads and cores, shows the selection's lane, or else the first. */
export function useFollowMode(
  window: LaneWindow,
  scroller: RefObject<HTMLElement>,
  element: ElementRow | undefined,
): void {
  const mode = useStore((state) => state.lanes);
  const selection = useStore((state) => state.selection);
  const followed = useRef({ mode, awaited: null as Selection | null }).current;
  useLayoutEffect(() => {
    if (!scroller.current) return;
    if (followed.mode !== mode) {
      Object.assign(followed, { mode, awaited: selection });
      scroller.current.scrollTop = 0;
    }
    if (!isTimed(selection) || followed.awaited !== selection || !element) return;
    followed.awaited = null;
    const { layout, height } = window;
    const otherKey =
      mode === 'cores' ? laneKey('core', element.cpu) : laneKey('thread', element.lane);
    const lane =
      layout.byKey.get(selectionLaneKey(selection, layout)) ?? layout.byKey.get(otherKey);
    if (lane) scroller.current.scrollTop = new LaneWindow(layout, 0, height).scrollToShow(lane);
  }, [mode, selection, element, window, scroller, followed]);
}

/** The change that opens the timeline with a thread's or a core's lane in sight. */
export function scrollingTo(kind: 'thread' | 'core', lane: unknown): Change {
  const key = typeof lane === 'number' ? laneKey(kind, lane) : undefined;
  return { tab: 'timeline', lanes: `${kind}s`, settings: { 'timeline.lane': key } };
}

/** Scrolls to the lane that scrollingTo has named, once, as soon as that lane exists. */
export function useFollowLink(window: LaneWindow, scroller: RefObject<HTMLElement>): void {
  const [key, setKey] = useSetting('timeline.lane', '');
  useLayoutEffect(() => {
    if (!key || window.height === 0 || !scroller.current) return;
    const lane = window.layout.byKey.get(key);
    if (!lane) return setFlag(key, 'hidden', false);
    scroller.current.scrollTop = window.scrollToShow(lane);
    setKey('');
  }, [key, setKey, window, scroller]);
}
