// Hitches with their causes, in a column beside the timeline.
import './live.css';
import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { showingFrame } from '../path/subject';
import { update, useStore } from '../state/store';
import { formatCount, formatDuration, formatTime } from '../ui/format';
import { Empty } from '../ui/Notice';
import type { HitchRow } from './follow';

interface HitchListProps {
  hitches: readonly HitchRow[];
  /** With those that are not listed. */
  count: number;
  /** Says why there are none. */
  children?: ComponentChildren;
  /** By default, the one whose critical path is shown. */
  shownId?: number;
  onPick?: (hitch: HitchRow) => void;
}

export function showHitch(hitch: HitchRow): void {
  const { thread_id: lane, start, duration, event_id: id, cause_thread_id } = hitch;
  update(showingFrame({ kind: 'event', lane, start, duration, id }, cause_thread_id), 'push');
}

export function HitchList({
  hitches,
  count,
  children,
  shownId,
  onPick = showHitch,
}: HitchListProps) {
  const shown = useStore((state) => shownId ?? Number(state.settings['path.event']));
  const list = useRef<HTMLOListElement>(null);
  // Element Details takes half of the list's room as a hitch is picked.
  useEffect(() => {
    list.current?.querySelector('[aria-current=true]')?.scrollIntoView({ block: 'nearest' });
  }, [shown]);
  return (
    <section class="panel" aria-label="Hitches">
      <div class="toolbar">
        <h2>Hitches</h2>
        <span class="tag">
          {count > hitches.length && `${hitches.length} of `}
          {formatCount(count)}
        </span>
      </div>
      {hitches.length === 0 ? (
        <Empty title="No hitches">{children}</Empty>
      ) : (
        <ol ref={list} class="scroll hitch-list">
          {hitches.map((hitch) => (
            <li key={hitch.event_id}>
              <button aria-current={hitch.event_id === shown} onClick={() => onPick(hitch)}>
                <strong class="clip">{hitch.name}</strong>
                <span class="number muted">at {formatTime(hitch.start, 1e8)}</span>
                <span class="number">{formatDuration(hitch.duration)}</span>
                <span class="hitch-cause" title={hitch.cause ?? ''}>
                  {hitch.cause}
                </span>
              </button>
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}
