// The timeline's keys: flying with W, A, S and D, and moving the selection with the arrows.
import { useMemo } from 'preact/hooks';
import { isTimed, rangeOf } from '../state/selection';
import { select, store, update } from '../state/store';
import { useKeys } from '../ui/keys';
import { goToBookmark, toggleBookmark } from './bookmarks';
import { isFlames } from './layout';
import { lineOf, nearestOnLine, rowsOnLine, selectedHits, selectionOf } from './scene';
import type { Hit, Scene } from './scene';
import type { Stage } from './stage';
import { distanceTo } from './strip';
import { clamp, currentViewport, fit, pan, setViewport, wholeCapture, zoom } from './viewport';

const ZOOM_PER_SECOND = 12;
const WIDTHS_PER_SECOND = 1.1;
/** Even the shortest tap moves this long. */
const TAP_SECONDS = 0.04;
const LONGEST_STEP_SECONDS = 0.1;
/** How far past the selection the arrows look for a lane with something in it. */
const LINE_SEARCH_LIMIT = 500;

/** Moves the viewport smoothly for as long as keys are held. */
class Flight {
  private readonly held = new Set<string>();
  private flying = false;

  constructor(private readonly stage: Stage) {}

  press(key: string): void {
    if (this.held.has(key)) return;
    this.held.add(key);
    this.advance(TAP_SECONDS);
    if (!this.flying) this.fly(performance.now());
  }

  release(key: string): void {
    this.held.delete(key);
  }

  private fly(since: number): void {
    this.flying = this.held.size > 0;
    if (!this.flying) return;
    requestAnimationFrame((now) => {
      this.advance(clamp((now - since) / 1000, 0, LONGEST_STEP_SECONDS));
      this.stage.draw();
      this.fly(now);
    });
  }

  private advance(seconds: number): void {
    const axis = (less: string, more: string) => +this.held.has(more) - +this.held.has(less);
    if (axis('w', 's')) zoom(ZOOM_PER_SECOND ** (axis('w', 's') * seconds), this.anchor());
    if (axis('a', 'd')) pan(WIDTHS_PER_SECOND * axis('a', 'd') * seconds);
  }

  /** The pointer; or else the selection, if it is on screen; or else the middle. */
  private anchor(): number {
    const { selection } = store.get();
    const { from, to } = currentViewport();
    const time = isTimed(selection) ? selection.start + selection.duration / 2 : NaN;
    const selected = time >= from && time <= to ? (time - from) / (to - from) : 0.5;
    return this.stage.pointerFraction() ?? selected;
  }
}

function beside(scene: Scene, from: Hit, direction: number): Hit | undefined {
  const ahead = (hit: Hit) => (hit.box.start - from.box.start) * direction;
  return rowsOnLine(from.band, lineOf(from))
    .flatMap((row) =>
      (scene.loader.strips(from.band)[row]?.boxes ?? []).map((box) => ({ ...from, row, box })),
    )
    .filter((hit) => ahead(hit) > 0)
    .sort((a, b) => ahead(a) - ahead(b))[0];
}

/** Goes to the next line that has something on screen. A flame chart counts as one line. Without
 * `from` it starts at the top. */
function across(scene: Scene, from: Hit | undefined, direction: number): Hit | undefined {
  const { scale, window } = scene;
  const lines = (from ? window.layout.lanes : window.lanes).flatMap((lane) =>
    lane.bands.flatMap((band) => {
      if (band.rowHeight === 0) return [];
      const length = isFlames(band.track) ? 1 : band.rowCount;
      return Array.from({ length }, (_, line) => ({ lane, band, line }));
    }),
  );
  const [start, end] = from ? [from.box.start, from.box.end] : [scale.from, scale.to];
  const time = (Math.max(start, scale.from) + Math.min(end, scale.to)) / 2;
  const own = lines.findLastIndex(({ band, line }) => band === from?.band && line <= lineOf(from));
  for (let step = 1; step < LINE_SEARCH_LIMIT; step++) {
    const next = lines[own + step * direction];
    if (!next) return undefined;
    const hit = nearestOnLine(scene, next.lane, next.band, next.line, time);
    if (hit && distanceTo(hit.box, time) < (scale.to - scale.from) / 2) return hit;
  }
  return undefined;
}

/** For the arrow keys, while the timeline has the focus. `scroll` moves the lanes by pixels. */
export function moveSelection(stage: Stage, event: KeyboardEvent, scroll: (by: number) => void) {
  const scene = stage.scene();
  if (!scene || !event.key.startsWith('Arrow') || event.altKey) return;
  event.preventDefault();
  const direction = event.key === 'ArrowLeft' || event.key === 'ArrowUp' ? -1 : 1;
  const sideways = event.key === 'ArrowLeft' || event.key === 'ArrowRight';
  const { selection } = scene.state;
  const [current] = isTimed(selection) ? selectedHits(scene, selection) : [];
  const next = !current
    ? across(scene, undefined, 1)
    : (sideways ? beside : across)(scene, current, direction);
  if (next) select(selectionOf(next), 'replace');
  else if (sideways) pan(direction / 3);
  else scroll((direction * scene.window.height) / 3);
}

function fitSelection(): void {
  const { selection, range } = store.get();
  if (isTimed(selection)) fit(rangeOf(selection));
  else if (range) fit(range);
  else setViewport(wholeCapture(), 'push');
}

function markSelection(): void {
  const { selection } = store.get();
  if (isTimed(selection) && selection.duration > 0) update({ range: rangeOf(selection) });
}

function markViewport(): void {
  const { from, to } = currentViewport();
  update({ range: { from: Math.round(from), to: Math.round(to) } });
}

export function useTimelineKeys(stage: Stage): void {
  const flight = useMemo(() => new Flight(stage), [stage]);
  const flying = {
    run: ({ key }: KeyboardEvent) => flight.press(key.toLowerCase()),
    release: ({ key }: KeyboardEvent) => flight.release(key.toLowerCase()),
  };
  useKeys('Timeline', [
    { keys: ['w', 's'], description: 'Zoom in and out', ...flying },
    { keys: ['a', 'd'], description: 'Pan left and right', ...flying },
    { keys: ['f'], description: 'Fit the selection or the range', run: fitSelection },
    {
      keys: ['0'],
      description: 'Show the whole capture',
      run: () => setViewport(wholeCapture(), 'push'),
    },
    { keys: ['m'], description: 'Make the selection the range', run: markSelection },
    { keys: ['Shift+m'], description: 'Make all that is on screen the range', run: markViewport },
    {
      keys: ['Escape'],
      description: 'Clear the selection and the range',
      run: () => update({ selection: null, range: null }),
    },
    {
      keys: ['b'],
      description: 'Add or remove a bookmark',
      run: () => toggleBookmark(stage.scene()),
    },
    {
      keys: ['[', ']'],
      description: 'Previous and next bookmark',
      run: ({ key }) => goToBookmark(key === '[' ? -1 : 1),
    },
    { keys: ['Arrows'], description: 'Move the selection' },
    { keys: ['Wheel'], description: 'Zoom at the pointer; with Shift pan, with Alt scroll' },
    { keys: ['Drag'], description: 'Select a range; with Shift pan' },
  ]);
}
