// Lays out the timeline and the two panels that describe what is selected in it.
import { ElementDetails } from '../details/ElementDetails';
import { RangePanel } from '../range/RangePanel';
import { Timeline } from '../timeline/Timeline';
import { Guard } from '../ui/Notice';
import { Split } from '../ui/Split';

export function TimelineTab() {
  const details = (
    <Guard>
      <ElementDetails />
    </Guard>
  );
  const range = (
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
