// Moments of a capture that the user has marked. The browser keeps them.
import { openCapture } from '../api/captures';
import type { Observable } from '../state/observable';
import { preference } from '../state/preferences';
import { isTimed } from '../state/selection';
import { formatTime } from '../ui/format';
import type { MenuItem } from '../ui/Menu';
import type { Scene } from './scene';
import { centerOn, currentViewport } from './viewport';

export interface Bookmark {
  time: number;
  name: string;
}

const NAME_LIMIT = 32;

let lastVisited: number | undefined;

/** In order of time. */
export function bookmarks(): Observable<readonly Bookmark[]> {
  return preference<readonly Bookmark[]>(`timeline.bookmarks.${openCapture().origin}`, []);
}

/** Marks the selection; or else the range's start; or else the middle of the screen. */
export function toggleBookmark(scene: Scene | undefined): void {
  if (!scene) return;
  const { selection, range } = scene.state;
  const middle = Math.round((scene.scale.from + scene.scale.to) / 2);
  const time = isTimed(selection) ? selection.start : (range?.from ?? middle);
  const name = (scene.element[0]?.name ?? formatTime(time)).slice(0, NAME_LIMIT);
  const all = bookmarks().get();
  const others = all.filter((each) => each.time !== time);
  const added = [...all, { time, name }].sort((a, b) => a.time - b.time);
  bookmarks().set(others.length < all.length ? others : added);
}

function visit(time: number): void {
  centerOn((lastVisited = time));
}

/** Goes on from the last one visited while that is on screen, and wraps around. */
export function goToBookmark(direction: 1 | -1): void {
  const { from, to } = currentViewport();
  const onScreen = lastVisited !== undefined && lastVisited >= from && lastVisited <= to;
  const here = (onScreen ? lastVisited : undefined) ?? (from + to) / 2;
  const ordered = direction > 0 ? bookmarks().get() : bookmarks().get().toReversed();
  const next = ordered.find(({ time }) => (time - here) * direction > 0) ?? ordered[0];
  if (next) visit(next.time);
}

export function bookmarkMenu(scene: Scene | undefined): MenuItem[] {
  const all = bookmarks().get();
  return [
    { label: 'Add or remove a bookmark here', hint: 'B', run: () => toggleBookmark(scene) },
    { label: 'Remove all', disabled: all.length === 0, run: () => bookmarks().set([]) },
    ...(all.length > 0 ? (['separator'] as const) : []),
    ...all.map(({ time, name }) => ({
      label: name,
      hint: formatTime(time),
      run: () => visit(time),
    })),
  ];
}
