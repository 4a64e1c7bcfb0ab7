// The panel under the timeline: Range Details, the event lists and Stack Analysis.
import './range.css';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { during } from '../api/client';
import { PATH_KINDS } from '../path/PathPanel';
import { useView } from '../api/hooks';
import type { TimeRange } from '../state/selection';
import { update, useChoice, useSetting, useStore } from '../state/store';
import type { LaneFacts } from '../timeline/layout';
import { Dropdown, Tabs } from '../ui/Choice';
import { formatDuration, formatTime } from '../ui/format';
import { Icon } from '../ui/Icon';
import { useKeys } from '../ui/keys';
import { Guard } from '../ui/Notice';
import { ToolbarControls, ToolbarItems, ToolbarContext } from '../ui/Toolbar';
import { EVENT_LISTS, RANGE_KINDS, STACK_KINDS } from './kinds';
import { events } from './kinds/plain';
import { spanKinds } from './kinds/spans';

const TABS = [
  { value: 'range', label: 'Range Details', key: 'r', kinds: RANGE_KINDS },
  { value: 'list', label: 'Event List', key: 'e', kinds: EVENT_LISTS },
  { value: 'stacks', label: 'Stack Analysis', key: 't', kinds: STACK_KINDS },
  { value: 'path', label: 'Critical Path', key: 'x', kinds: PATH_KINDS },
] as const;

const STILL_MS = 80;

/** The range, once a drag has paused; and whether a newer one is on its way. */
function useSettledRange(): [TimeRange | null, boolean] {
  const range = useStore((state) => state.range);
  const [settled, setSettled] = useState(range);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(range), STILL_MS);
    return () => clearTimeout(timer);
  }, [range]);
  return [settled, settled !== range];
}

function Extent({ range: { from, to } }: { range: TimeRange }) {
  const title = `From ${formatTime(from)} to ${formatTime(to)}. Click for the whole capture.`;
  return (
    <button class="chip number" title={title} onClick={() => update({ range: null })}>
      {formatDuration(to - from)}
      <Icon name="close" />
    </button>
  );
}

export function RangePanel() {
  const [tabName, setTab] = useChoice('range.tab', TABS);
  const tab = TABS.find(({ value }) => value === tabName) ?? TABS[0];
  // Without privilege a capture has no samples, and should not open on an empty panel.
  const lanes = useView<LaneFacts>('lanes');
  const unsampled = lanes.data?.rows.every(({ has_samples }) => !has_samples);
  const usual = unsampled && tab.value === 'range' ? events : tab.kinds[0];
  const [kindName, setKind] = useSetting(`${tab.value}.kind`, usual.value);
  const ofSpans = useMemo(() => spanKinds(lanes.data?.rows ?? []), [lanes.data]);
  const kinds = tab.value === 'range' ? [...tab.kinds, ...ofSpans] : tab.kinds;
  const kind = kinds.find(({ value }) => value === kindName) ?? usual;
  const [settled, moving] = useSettledRange();
  const range = tab.value === 'stacks' ? null : settled;
  const bar = useRef<HTMLDivElement>(null);
  const toolbarItems = useMemo(() => new ToolbarItems(), []);
  useKeys(
    'Timeline',
    TABS.map(({ value, label, key }, index) => ({
      keys: [key],
      description: `Show ${label}`,
      run: () => {
        setTab(value);
        bar.current?.querySelectorAll<HTMLElement>('[role=tab]')[index]?.focus();
      },
    })),
  );
  return (
    <section class="panel range-panel" aria-label={tab.label} aria-busy={moving || lanes.loading}>
      <div ref={bar} class="toolbar">
        <Tabs label="Panels" options={TABS} value={tab.value} onChange={setTab} />
        {range && tab.value !== 'path' && <Extent range={range} />}
        <Dropdown label="Kind of data" options={kinds} value={kind.value} onChange={setKind} />
        <ToolbarControls of={toolbarItems} />
      </div>
      <ToolbarContext.Provider value={toolbarItems}>
        <Guard key={`${tab.value} ${kind.value}`}>
          {(lanes.data ?? !lanes.loading) && <kind.Content within={during(range)} />}
        </Guard>
      </ToolbarContext.Provider>
    </section>
  );
}
