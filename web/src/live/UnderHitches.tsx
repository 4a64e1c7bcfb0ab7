// Puts the hitches of a capture that is watched as it grows over Element Details.
import type { ComponentChildren } from 'preact';
import { useCapture } from '../api/captures';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import { useObservable } from '../state/observable';
import { useStore } from '../state/store';
import { isFollowing } from '../timeline/viewport';
import { Split } from '../ui/Split';
import { seenOf, wasFollowed, type HitchRow } from './follow';
import { HitchList } from './HitchList';

function NewestHitches({ id }: { id: number }) {
  const { hitches, hitchCount, frames } = useObservable(seenOf(id));
  return (
    <HitchList hitches={hitches} count={hitchCount}>
      {frames.length > 0
        ? 'A frame that takes over twice as long as its neighbours appears here, with its cause.'
        : 'No frames have been found so far.'}
    </HitchList>
  );
}

function WorstHitches() {
  return (
    <Loaded from={useView<HitchRow>('hitches')}>
      {({ rows, notes }) => (
        <HitchList hitches={rows.toSorted((a, b) => b.start - a.start)} count={rows.length}>
          {notes.join(' ')}
        </HitchList>
      )}
    </Loaded>
  );
}

/** The list stays when the recording ends, and then has the worst of the whole capture. */
export function UnderHitches({ children }: { children: ComponentChildren }) {
  const { id, growing } = useCapture();
  const following = useStore(isFollowing);
  if (!growing && !wasFollowed(id)) return <>{children}</>;
  const list = growing ? <NewestHitches id={id} /> : <WorstHitches />;
  return (
    <Split name="hitches" side="bottom" initialSize="55%" aside={!following && children}>
      {list}
    </Split>
  );
}
