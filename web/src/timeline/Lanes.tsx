// The scrolling lanes: their names on the left, and one canvas for all of them on the right.
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { openCapture } from '../api/captures';
import { useFunctionFacts } from '../calls/selected';
import { useElement } from '../details/element';
import { useGlide } from '../live/glide';
import { useObservable } from '../state/observable';
import { usePreference } from '../state/preferences';
import { isTimed } from '../state/selection';
import { store, useSetting, useStore } from '../state/store';
import { formatCounted } from '../ui/format';
import { IconButton } from '../ui/Icon';
import { showMenu } from '../ui/Menu';
import { Empty, Failure } from '../ui/Notice';
import { useSize } from '../ui/size';
import { useTheme } from '../ui/theme';
import { arrange, arrangement, UNARRANGED } from './arrangement';
import { bookmarkMenu, bookmarks } from './bookmarks';
import { selectionLaneKey } from './draw';
import { useFollowLink, useFollowMode, useFollowSelection } from './follow';
import { attachGestures } from './gestures';
import { moveSelection, useTimelineKeys } from './keyboard';
import { LaneNames } from './LaneNames';
import { laneKey, LaneWindow, layOut, RULER_HEIGHT, type LaneFacts } from './layout';
import { Stage } from './stage';
import { Tooltip } from './Tooltip';

function Corner({ facts, stage }: { facts: readonly LaneFacts[]; stage: Stage }) {
  const { hidden } = useObservable(arrangement());
  const [allArrows, setAllArrows] = usePreference('timeline.arrows', true);
  const keysOf = (lanes: readonly LaneFacts[]) => lanes.map((of) => laneKey(of.kind, of.lane));
  const openMenu = (event: MouseEvent) =>
    showMenu(event, [
      { label: 'Arrows for all wakes', checked: allArrows, run: () => setAllArrows(!allArrows) },
      'separator',
      {
        label: 'Collapse all',
        run: () => arrange({ collapsed: keysOf(facts.filter(({ kind }) => kind !== 'process')) }),
      },
      { label: 'Expand all', run: () => arrange({ collapsed: [] }) },
      {
        label: 'Flame charts for all',
        run: () => arrange({ flames: keysOf(facts.filter(({ has_samples }) => has_samples)) }),
      },
      { label: 'Reset the lanes', run: () => arrange(UNARRANGED) },
    ]);
  return (
    <div class="timeline-corner" style={{ height: RULER_HEIGHT }}>
      {hidden.length > 0 && (
        <button class="link" onClick={() => arrange({ hidden: [] })}>
          Show {formatCounted(hidden.length, 'hidden lane')}
        </button>
      )}
      <span class="spacer" />
      <IconButton
        icon="bookmark"
        label="Bookmarks"
        onClick={(event) => showMenu(event, bookmarkMenu(stage.scene()))}
      />
      <IconButton icon="more" label="Options for all lanes" onClick={openMenu} />
    </div>
  );
}

export function Lanes({ facts }: { facts: readonly LaneFacts[] }) {
  const stage = useMemo(() => new Stage(), []);
  const scroller = useRef<HTMLDivElement>(null);
  const plot = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { height } = useSize(scroller);
  const { width } = useSize(plot);
  const [scroll, setScroll] = useState(0);

  const mode = useStore((state) => state.lanes);
  const selection = useStore((state) => state.selection);
  const arranged = useObservable(arrangement());
  const flameRows = useObservable(stage.flameRows);
  const failure = useObservable(stage.failure);
  const layout = useMemo(
    () => layOut(facts, mode, arranged, flameRows),
    [facts, mode, arranged, flameRows],
  );
  const window = useMemo(() => new LaneWindow(layout, scroll, height), [layout, scroll, height]);
  const element = useElement();
  const inputs = {
    window,
    width,
    element: (!element.loading && element.data?.rows) || [],
    bookmarks: useObservable(bookmarks()),
    search: useSetting('timeline.search', '')[0].toLowerCase(),
    functionName: useFunctionFacts(selection?.kind === 'function' ? selection.id : null)?.function,
    allArrows: usePreference('timeline.arrows', true)[0],
  };

  useTheme();
  useTimelineKeys(stage);
  useFollowSelection(window, scroller, inputs.element[0]);
  useGlide(stage, canvas);
  useFollowMode(window, scroller, inputs.element[0]);
  useFollowLink(window, scroller);
  // Names and colours depend on the visible processes. A growing capture's facts change all the time.
  const looks = useStore((state) => (openCapture().growing ? state.processes.join() : facts));
  useLayoutEffect(() => stage.reload(), [stage, looks]);
  useLayoutEffect(() => stage.show(canvas.current, inputs));
  useLayoutEffect(() => {
    if (!canvas.current || !scroller.current) return;
    if (document.activeElement === document.body) {
      scroller.current.focus({ focusVisible: false } as FocusOptions);
    }
    const detach = attachGestures(stage, canvas.current, scroller.current);
    const unsubscribe = store.subscribe(() => stage.redraw());
    return () => {
      detach();
      unsubscribe();
      stage.close();
    };
  }, [stage]);

  return (
    <div class="panel timeline-lanes">
      <div
        ref={scroller}
        class="timeline-scroller"
        role="application"
        aria-label="Timeline"
        tabIndex={0}
        onScroll={(event) => setScroll(Math.round(event.currentTarget.scrollTop))}
        onKeyDown={(event) =>
          moveSelection(stage, event, (by) => scroller.current?.scrollBy(0, by))
        }
      >
        <div style={{ height: Math.max(height, RULER_HEIGHT + layout.height) }}>
          <div class="timeline-window" style={{ height }}>
            <div class="timeline-names">
              <Corner facts={facts} stage={stage} />
              <LaneNames
                window={window}
                selectedKey={
                  isTimed(selection) ? selectionLaneKey(selection, window.layout) : undefined
                }
              />
            </div>
            <div ref={plot} class="timeline-plot">
              <canvas ref={canvas} />
            </div>
          </div>
        </div>
      </div>
      <div class="timeline-notice">
        {failure !== undefined && <Failure message={failure} onRetry={() => stage.reload()} />}
        {mode === 'cores' && !facts.some(({ kind }) => kind === 'core') && (
          <Empty title="No cores">
            The capture has neither scheduling nor samples. "tickscope doctor" says how to get them.
          </Empty>
        )}
      </div>
      <Tooltip stage={stage} />
    </div>
  );
}
