// The panel under the timeline: Range Details, the event lists and Stack Analysis.
import './range.css';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { during } from '../api/client';
import { PATH_KINDS } from '../path/PathPanel';
import type { TimeRange } from '../state/selection';
import { useChoice, useStore } from '../state/store';
import { Dropdown, Tabs } from '../ui/Choice';
import { formatDuration, formatTime } from '../ui/format';
import { useKeys } from '../ui/keys';
import { Guard } from '../ui/Notice';
import { GuestControls, Guests, ToolbarHost } from '../ui/Toolbar';
import { EVENT_LISTS, RANGE_KINDS, STACK_KINDS } from './kinds';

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

function Extent({ range }: { range: TimeRange | null }) {
  const title = range
    ? `From ${formatTime(range.from)} to ${formatTime(range.to)}`
    : 'In Range Details and the event lists, a drag in the timeline chooses a range';
  return (
    <span class="range-extent" title={title}>
      {range ? formatDuration(range.to - range.from) : 'Whole capture'}
    </span>
  );
}

export function RangePanel() {
  const [tabName, setTab] = useChoice('range.tab', TABS);
  const tab = TABS.find(({ value }) => value === tabName) ?? TABS[0];
  const [kindName, setKind] = useChoice(`${tab.value}.kind`, tab.kinds);
  const kind = tab.kinds.find(({ value }) => value === kindName) ?? tab.kinds[0];
  const [settled, moving] = useSettledRange();
  const range = tab.value === 'stacks' ? null : settled;
  const guests = useMemo(() => new Guests(), []);
  useKeys(
    'Timeline',
    TABS.map(({ value, label, key }) => ({
      keys: [key],
      description: `Show ${label}`,
      run: () => setTab(value),
    })),
  );
  return (
    <section class="panel range-panel" aria-label={tab.label} aria-busy={moving}>
      <div class="toolbar">
        <Tabs label="Panels" options={TABS} value={tab.value} onChange={setTab} />
        {tab.value !== 'path' && <Extent range={range} />}
        <Dropdown label="Kind of data" options={tab.kinds} value={kind.value} onChange={setKind} />
        <GuestControls of={guests} />
      </div>
      <ToolbarHost.Provider value={guests}>
        <Guard key={`${tab.value} ${kind.value}`}>
          <kind.Content within={during(range)} />
        </Guard>
      </ToolbarHost.Provider>
    </section>
  );
}
