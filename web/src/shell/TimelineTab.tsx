// Lays out the timeline and the two panels that describe what is selected in it.
import { ElementDetails } from '../details/ElementDetails';
import { UnderHitches } from '../live/UnderHitches';
import { RangePanel } from '../range/RangePanel';
import { useStore } from '../state/store';
import { Timeline } from '../timeline/Timeline';
import { isFollowing } from '../timeline/viewport';
import { Guard } from '../ui/Notice';
import { Split } from '../ui/Split';

export function TimelineTab() {
  const details = (
    <Guard>
      <UnderHitches>
        <ElementDetails />
      </UnderHitches>
    </Guard>
  );
  // It reads the whole capture, which would be out of date at once.
  const range = !useStore(isFollowing) && (
    <Guard>
      <RangePanel />
    </Guard>
  );
  return (
    <Split name="range panel" side="bottom" initialSize="32%" aside={range}>
      <Split name="details" side="right" initialSize="clamp(300px, 23%, 480px)" aside={details}>
        <Guard>
          <Timeline />
        </Guard>
      </Split>
    </Split>
  );
}
