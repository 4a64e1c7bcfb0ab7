// The controls that put a sampled function on the list of tracked ones.
import { useCapture } from '../api/captures';
import { useFunctionFacts, useSelectedFunction } from '../calls/selected';
import { useObservable } from '../state/observable';
import { membership } from './membership';
import { listsOf } from './store';

const HINT = 'Later captures with --saved-lists show each call of a tracked function';

function useTracked(name: string) {
  useObservable(listsOf(useCapture().executable ?? ''));
  return membership('tracked', name);
}

/** `obstacle` says why the function cannot be tracked. */
export function TrackedBox({ name, obstacle }: { name: string; obstacle?: string }) {
  const { listed, toggle } = useTracked(name);
  return (
    <input
      type="checkbox"
      aria-label={`Tracked: ${name}`}
      title={obstacle ?? `Tracked. ${HINT}`}
      checked={listed}
      disabled={obstacle !== undefined && !listed}
      onChange={toggle}
    />
  );
}

/** Acts on the selected function. */
export function TrackButton() {
  const name = useFunctionFacts(useSelectedFunction().id)?.function;
  const { listed, toggle } = useTracked(name ?? '');
  return (
    <button disabled={name === undefined} title={HINT} onClick={toggle}>
      {listed ? 'Untrack' : 'Track'}
    </button>
  );
}
