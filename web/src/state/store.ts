// The one store. It lives in the URL, so that Back, reload and a copied link all work.
import { useCallback } from 'preact/hooks';
import { Observable, usePart } from './observable';
import { isTimed, rangeOf, sameSelection, type Selection, type TimeRange } from './selection';
import { decodeState, encodeState, type State } from './url';

export type { State };
export { HOME } from './url';

/** `push` makes a step that Back undoes; `replace` amends the current step. */
export type HistoryMode = 'push' | 'replace';

/** Browsers refuse a page that rewrites its URL at the rate of a drag. */
const URL_DELAY_MS = 350;

/** Around an instant that is revealed. */
const INSTANT_MARGIN_NS = 500_000;

export const store = new Observable(decodeState(location.hash));

let urlTimer: number | undefined;

function writeUrl(): void {
  if (urlTimer === undefined) return;
  clearTimeout(urlTimer);
  urlTimer = undefined;
  history.replaceState(null, '', encodeState(store.get()));
}

addEventListener('popstate', () => {
  clearTimeout(urlTimer);
  urlTimer = undefined;
  store.set(decodeState(location.hash));
});

/** Moving only the viewport or a setting replaces by default, and all else pushes. While a range is
 * dragged, push its first change and replace the rest. */
export function update(change: Partial<State>, mode?: HistoryMode): void {
  const next = { ...store.get(), ...change };
  const minor = Object.keys(change).every((key) => key === 'viewport' || key === 'settings');
  if (mode === 'replace' || (mode === undefined && minor)) {
    urlTimer ??= setTimeout(writeUrl, URL_DELAY_MS);
  } else {
    writeUrl();
    const fragment = encodeState(next);
    if (fragment !== location.hash) history.pushState(null, '', fragment);
  }
  store.set(next);
}

/** useStore((state) => state.selection). Pick a field; don't build a new object. */
export function useStore<Part>(pick: (state: State) => Part): Part {
  return usePart(store, pick);
}

export function select(selection: Selection | null, mode?: HistoryMode): void {
  if (!sameSelection(selection, store.get().selection)) update({ selection }, mode);
}

/** A viewport that shows the range with some of its surroundings. */
export function viewportAround({ from, to }: TimeRange): TimeRange {
  const margin = to > from ? Math.ceil((to - from) * 0.2) : INSTANT_MARGIN_NS;
  return { from: from - margin, to: to + margin };
}

/** The change that opens the timeline on an element or a range, and selects it. */
export function revealing(target: Selection | TimeRange): Partial<State> {
  if (!('kind' in target)) {
    return { tab: 'timeline', range: target, viewport: viewportAround(target) };
  }
  if (!isTimed(target)) return { tab: 'timeline', selection: target };
  return { tab: 'timeline', selection: target, viewport: viewportAround(rangeOf(target)) };
}

export function reveal(target: Selection | TimeRange): void {
  update(revealing(target), 'push');
}

const leftStates = new Map<number, State>();

/** Each capture comes back as it was left. */
export function switchCapture(capture: number): void {
  leftStates.set(store.get().capture, store.get());
  update(leftStates.get(capture) ?? { ...decodeState(''), capture });
}

/** A panel's choice that belongs in the URL. Name it "panel.choice". A URL can hold any text, so a
 * value outside `choices` reads as the default. */
export function useSetting<Value extends string = string>(
  name: `${string}.${string}`,
  initial: NoInfer<Value>,
  choices?: readonly Value[],
): [Value, (value: Value, mode?: HistoryMode) => void] {
  const stored = useStore((state) => state.settings[name]) as Value | undefined;
  const set = useCallback(
    (value: Value, mode?: HistoryMode) => {
      const settings = { ...store.get().settings, [name]: value };
      if (value === initial) delete settings[name];
      update({ settings }, mode);
    },
    [name, initial],
  );
  return [stored !== undefined && (choices?.includes(stored) ?? true) ? stored : initial, set];
}

/** A setting that is one of some options' values, at first the first. */
export function useChoice<Value extends string>(
  name: `${string}.${string}`,
  options: readonly [{ value: Value }, ...{ value: Value }[]],
): [Value, (value: Value) => void] {
  const values = options.map(({ value }) => value);
  const [value, set] = useSetting<Value>(name, options[0].value, values);
  return [value, (to) => set(to)];
}
