// The timeline: the overview strip, and under it the lanes.
import './timeline.css';
import { Loaded } from '../api/Loaded';
import { useRenewedView } from '../live/hooks';
import { useWithPathLane } from '../path/subject';
import { InToolbar } from '../ui/InToolbar';
import { Empty } from '../ui/Notice';
import { Lanes } from './Lanes';
import type { LaneFacts } from './layout';
import { Overview } from './Overview';
import { Search } from './Search';

const search = <Search />;

export function Timeline() {
  const lanes = useRenewedView<LaneFacts>('lanes');
  const facts = useWithPathLane(lanes.data?.rows);
  return (
    <div class="panel timeline">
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
