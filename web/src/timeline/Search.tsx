// The search box: it dims what does not match, and steps from match to match.
import { useEffect, useRef, useState } from 'preact/hooks';
import { fetchView, messageOf, ns } from '../api/client';
import type { ViewRow } from '../api/types';
import { isTimed, rangeOf, type TimedSelection } from '../state/selection';
import { store, update, useSetting, viewportAround } from '../state/store';
import { Icon, IconButton } from '../ui/Icon';
import { useKeys } from '../ui/keys';
import { currentViewport } from './viewport';

type Direction = 'next' | 'previous';

type MatchRow = ViewRow<'search', 'kind' | 'thread_id' | 'start' | 'duration'> & {
  kind: 'event' | 'marker' | 'call' | 'gpu-work' | 'gpu-event';
};

/** A match narrower than this part of the screen is zoomed to. */
const LEAST_WIDTH = 1 / 200;

/** Looks on from the selection, or else across the screen; wraps around; and at last looks in the
 * hidden processes. */
async function find(text: string, direction: Direction, signal: AbortSignal) {
  const { selection } = store.get();
  const edge = currentViewport()[direction === 'next' ? 'from' : 'to'];
  const origin = isTimed(selection)
    ? { start: ns(selection.start), lane: selection.lane, id: selection.id }
    : { start: ns(edge) };
  for (const from of [origin, {}, { process: '*' }]) {
    const { rows } = await fetchView<MatchRow>('search', { text, direction, ...from }, signal);
    if (rows[0]) return rows[0];
  }
  return undefined;
}

function showMatch({ kind, thread_id: lane, start, duration, event_id }: MatchRow): void {
  const selection: TimedSelection = { kind, lane, start, duration, id: event_id ?? 0 };
  const { from, to } = currentViewport();
  const readable = duration === 0 || (duration > (to - from) * LEAST_WIDTH && duration < to - from);
  update(readable ? { selection } : { selection, viewport: viewportAround(rangeOf(selection)) });
}

export function Search() {
  const [text, setText] = useSetting('timeline.search', '');
  const [status, setStatus] = useState('');
  const [running, setRunning] = useState<AbortController>();
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => () => running?.abort(), [running]);

  const step = (direction: Direction) => {
    if (text === '') return;
    const request = new AbortController();
    const finish = (outcome: string) => {
      if (request.signal.aborted) return;
      setStatus(outcome);
      setRunning(undefined);
    };
    setRunning(request);
    find(text, direction, request.signal).then(
      (match) => {
        if (match) showMatch(match);
        finish(match ? '' : 'No match');
      },
      (error: unknown) => finish(messageOf(error)),
    );
  };
  const change = (next: string) => {
    setRunning(undefined);
    setStatus('');
    setText(next);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === 'Enter') step(event.shiftKey ? 'previous' : 'next');
    if (event.key !== 'Escape') return;
    change('');
    document.querySelector<HTMLElement>('.timeline-scroller')?.focus();
  };
  useKeys('Timeline', [
    {
      keys: ['/'],
      description: 'Search events, markers, calls and GPU labels',
      run: () => input.current?.select(),
    },
    {
      keys: ['n', 'Shift+n'],
      description: 'Next and previous match',
      run: (event) => step(event.shiftKey ? 'previous' : 'next'),
    },
  ]);
  return (
    <span class="timeline-search" aria-busy={running !== undefined}>
      <span class="filter-box">
        <Icon name="search" />
        <input
          ref={input}
          type="search"
          aria-label="Search events and markers"
          placeholder="Search  /"
          spellcheck={false}
          value={text}
          onInput={(event) => change(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      </span>
      {running ? (
        <span class="search-status late">
          Searching… <button onClick={() => setRunning(undefined)}>Cancel</button>
        </span>
      ) : (
        status !== '' && (
          <span class="search-status" role="status">
            {status}
          </span>
        )
      )}
      <IconButton
        icon="left"
        label="Previous match"
        disabled={!text}
        onClick={() => step('previous')}
      />
      <IconButton icon="right" label="Next match" disabled={!text} onClick={() => step('next')} />
    </span>
  );
}
