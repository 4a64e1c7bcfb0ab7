// The tabs that an exported page has beside the Summary.
import '../stacks/stacks.css';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { HitchRow } from '../live/follow';
import { HitchList, showHitch } from '../live/HitchList';
import { Causes } from '../path/PathPanel';
import { useSubject } from '../path/subject';
import { update, useSetting } from '../state/store';
import { FlameGraph } from '../stacks/FlameGraph';
import { STACK_SOURCES } from '../stacks/StackTree';
import { Timeline } from '../timeline/Timeline';
import { Dropdown } from '../ui/Choice';
import { formatCount } from '../ui/format';
import { Empty } from '../ui/Notice';
import { Split } from '../ui/Split';
import { ToolbarContext, ToolbarControls, ToolbarItems } from '../ui/Toolbar';
import { useMemo } from 'preact/hooks';
import { Selected } from './Selected';
import { hasTable } from './tables';

/** Of one frame; or for 0, of the page's whole range. */
function Flames({ eventId }: { eventId: number }) {
  const sources = STACK_SOURCES.filter(({ value }) => hasTable(`stacks ${value} ${eventId}`));
  const [chosen, choose] = useSetting('flames.source', '');
  // At first, what the capture was made for.
  const preferred = [chosen, 'calls', 'trace', sources[0]?.value];
  const source = preferred.find((name) => sources.some(({ value }) => value === name));
  const stacks = useView(source ? 'stacks' : null, { source, 'event-id': eventId });
  const toolbarItems = useMemo(() => new ToolbarItems(), []);
  if (!source)
    return <Empty title="No call stacks">The page has none for this stretch of time.</Empty>;
  const { rows = [], total = 0 } = stacks.data ?? {};
  return (
    <div class="panel">
      <div class="toolbar">
        <Dropdown label="Call stacks of" options={sources} value={source} onChange={choose} />
        <ToolbarControls of={toolbarItems} />
        {total > rows.length && (
          <span class="muted clip">
            The heaviest {formatCount(rows.length)} of {formatCount(total)} calls
          </span>
        )}
      </div>
      <ToolbarContext.Provider value={toolbarItems}>
        <Loaded from={stacks}>
          {(data) => <FlameGraph name="Flame graph" data={data} weight="inclusive" />}
        </Loaded>
      </ToolbarContext.Provider>
    </div>
  );
}

export function FlamesTab() {
  return <Flames eventId={0} />;
}

function Hitches({ rows, notes }: { rows: readonly HitchRow[]; notes: readonly string[] }) {
  const id = Number(useSubject()['event-id']);
  const shown = rows.find(({ event_id }) => event_id === id) ?? rows[0];
  if (!shown) return <Empty title="No hitches">{notes.join(' ')}</Empty>;
  const pick = ({ event_id }: HitchRow) => update({ settings: { 'path.event': String(event_id) } });
  const list = (
    <HitchList hitches={rows} count={rows.length} shownId={shown.event_id} onPick={pick} />
  );
  const button = <button onClick={() => showHitch(shown)}>Show on the timeline</button>;
  return (
    <Split name="hitch list" side="left" initialSize="clamp(300px, 28%, 480px)" aside={list}>
      <Split
        name="flame graph"
        side="bottom"
        initialSize="45%"
        aside={<Flames eventId={shown.event_id} />}
      >
        <Causes eventId={shown.event_id} tools={button} />
      </Split>
    </Split>
  );
}

export function HitchesTab() {
  return <Loaded from={useView<HitchRow>('hitches')}>{(data) => <Hitches {...data} />}</Loaded>;
}

export function TimelineTab() {
  const id = Number(useSubject()['event-id']);
  const causes = hasTable(`explain ${id}`) && <Causes eventId={id} />;
  return (
    <Split name="causes" side="bottom" initialSize="28%" aside={causes}>
      <Timeline />
      <Selected />
    </Split>
  );
}
