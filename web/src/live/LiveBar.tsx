// The bar over a capture that is being recorded. While it is shown, the capture is followed.
import './live.css';
import { useEffect, useState } from 'preact/hooks';
import { grown, latestDuration, type CaptureFacts } from '../api/captures';
import { useObservable } from '../state/observable';
import { update, useStore } from '../state/store';
import {
  currentViewport,
  FOLLOWED_SECONDS,
  followedSeconds,
  setViewport,
} from '../timeline/viewport';
import { Segmented } from '../ui/Choice';
import { formatDuration } from '../ui/format';
import { useKeys } from '../ui/keys';
import { catchUp, follow } from './follow';

const SPANS = FOLLOWED_SECONDS.map((value) => ({ value, label: `${value} s` }));

function resume(seconds = followedSeconds()): void {
  const settings = { 'live.seconds': seconds, 'path.event': undefined };
  update({ tab: 'timeline', viewport: null, range: null, selection: null, settings }, 'push');
}

function TimelineControls() {
  const following = useStore((state) => state.viewport === null);
  const seconds = useStore(followedSeconds);
  const toggle = () => (following ? setViewport(currentViewport(), 'push') : resume());
  useKeys('Timeline', [
    { keys: ['l'], description: 'Pause, or follow the recording', run: toggle },
  ]);
  return (
    <>
      <button class={following ? '' : 'primary'} title="L" onClick={toggle}>
        {following ? 'Pause' : 'Follow'}
      </button>
      <Segmented label="Time on screen" options={SPANS} value={seconds} onChange={resume} />
      <span class="muted clip">
        {following ? 'Click, drag or zoom to pause.' : 'The timeline is paused. Recording goes on.'}
      </span>
    </>
  );
}

export function LiveBar({ capture }: { capture: CaptureFacts }) {
  const { id, duration } = capture;
  const [failure, setFailure] = useState<string>();
  const onTimeline = useStore((state) => state.tab === 'timeline');
  useObservable(grown);
  useEffect(() => {
    const running = new AbortController();
    void follow(id, running.signal, setFailure);
    return () => running.abort();
  }, [id]);
  return (
    <div class="toolbar live-bar" role="group" aria-label="Live">
      <strong>Live</strong>
      <span class="number live-length">{(latestDuration(capture) / 1e9).toFixed(1)} s</span>
      {onTimeline ? (
        <TimelineControls />
      ) : (
        <>
          <button onClick={() => resume()}>Follow on the timeline</button>
          <button onClick={() => catchUp(id)}>Update</button>
          <span class="muted clip">This tab was loaded at {formatDuration(duration)}.</span>
        </>
      )}
      {failure !== undefined && (
        <span class="clip live-failure" role="alert">
          {failure}
        </span>
      )}
    </div>
  );
}
