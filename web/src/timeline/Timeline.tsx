// The timeline: the overview strip, and under it the lanes.
import './timeline.css';
import { useRef } from 'preact/hooks';
import { Loaded } from '../api/Loaded';
import { useRenewedView } from '../live/hooks';
import { useWithPathLane } from '../path/subject';
import { usePreference } from '../state/preferences';
import { InToolbar } from '../ui/InToolbar';
import { Empty } from '../ui/Notice';
import { SplitHandle } from '../ui/Split';
import { Lanes } from './Lanes';
import type { LaneFacts } from './layout';
import { Overview } from './Overview';
import { Search } from './Search';

const search = <Search />;

export function Timeline() {
  const lanes = useRenewedView<LaneFacts>('lanes');
  const facts = useWithPathLane(lanes.data?.rows);
  const [namesPx, setNamesPx] = usePreference<number | null>('split.lane names', null);
  const panel = useRef<HTMLDivElement>(null);
  const measure = () =>
    panel.current?.querySelector('.overview-name')?.getBoundingClientRect().width ?? 0;
  return (
    <div
      ref={panel}
      class="panel timeline"
      style={{ '--chosen-width': namesPx ? `${namesPx}px` : undefined }}
    >
      <SplitHandle name="lane names" side="left" measure={measure} onResize={setNamesPx} />
      <InToolbar>{search}</InToolbar>
      <Overview />
      <Loaded from={lanes}>
        {({ rows }) =>
          rows.length > 0 ? (
            <Lanes facts={facts ?? rows} />
          ) : (
            <Empty title="Nothing to draw">The capture ended before it had seen a thread.</Empty>
          )
        }
      </Loaded>
    </div>
  );
}
