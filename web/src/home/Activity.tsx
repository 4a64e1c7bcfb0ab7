// The capture in progress, in the title bar of every tab; and why something did not happen.
import { captures } from '../api/captures';
import { useObservable } from '../state/observable';
import { useStore } from '../state/store';
import { formatDuration } from '../ui/format';
import { IconButton } from '../ui/Icon';
import { Banner } from '../ui/Notice';
import { live, openFile, order, showTrouble, trouble, type LiveState } from './live';

function describe(state: LiveState): string {
  const { phase, start, limit, now, ring } = state;
  const elapsed = Math.max(0, now - (start ?? now));
  const seconds = (ns: number) => `${Math.max(0, Math.ceil(ns / 1e9))} s`;
  if (phase === 'starting') return 'Starting the recorder…';
  if (phase === 'finishing') return 'Finishing the capture…';
  if (phase === 'listening') {
    return `Waiting for ${state.function ?? 'PIXBeginCapture'}: ${seconds((limit ?? 0) - elapsed)} left`;
  }
  if (ring) return `Keeping the last ${formatDuration(ring)}`;
  return limit
    ? `Recording: ${seconds(limit - elapsed)} left`
    : `Recording for ${seconds(elapsed)}`;
}

export function Activity() {
  const state = useObservable(live);
  const openId = useStore((shown) => shown.capture);
  if (!state || state.phase === 'idle') return null;
  const { phase, type, ring, file } = state;
  const isOpen = captures.get()[openId]?.name === file;
  const canWatch =
    !isOpen && phase === 'recording' && type === 'timing' && ring === null && file !== null;
  return (
    <div class="activity">
      <span class="clip" role="timer" title={state.command ?? ''}>
        {describe(state)}
      </span>
      {canWatch && (
        <button onClick={() => void openFile(file).catch(showTrouble)}>Watch live</button>
      )}
      {state.ring !== null && (
        <button disabled={state.phase !== 'recording'} onClick={() => order('save')}>
          Save now
        </button>
      )}
      <button disabled={state.phase === 'finishing'} onClick={() => order('stop')}>
        Stop
      </button>
    </div>
  );
}

export function Trouble() {
  const message = useObservable(trouble);
  return message === null ? null : (
    <div class="trouble" role="alert">
      <Banner>{message.charAt(0).toUpperCase() + message.slice(1)}</Banner>
      <IconButton icon="close" label="Dismiss" onClick={() => trouble.set(null)} />
    </div>
  );
}
