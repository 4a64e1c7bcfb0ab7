// The one store. It lives in the URL, so that Back, reload and a copied link all work.
import { useCallback } from 'preact/hooks';
import { Observable, usePart } from './observable';
import { isTimed, rangeOf, sameSelection, type Selection, type TimeRange } from './selection';
import { decodeState, encodeState, type State } from './url';

export type { State };
export { HOME } from './url';

/** `push` makes a step that Back undoes; `replace` amends the current step. */
export type HistoryMode = 'push' | 'replace';

/** Browsers refuse a page that rewrites its URL at the rate of a drag. A few changes in a row are
 * written at once, since a reload may take the URL from before `beforeunload`. */
const URL_DELAY_MS = 350;
const URL_BURST_COUNT = 8;

/** Around an instant that is revealed. */
const INSTANT_MARGIN_NS = 500_000;

export const store = new Observable(decodeState(location.hash));

let urlTimer: number | undefined;
/** When the URL would last have been written, if writes were evenly spaced. */
let urlSlotMs = -Infinity;

function writeUrl(): void {
  if (urlTimer === undefined) return;
  clearTimeout(urlTimer);
  urlTimer = undefined;
  history.replaceState(null, '', encodeState(store.get()));
}

function writeUrlSoon(): void {
  if (urlTimer !== undefined) return;
  const now = performance.now();
  urlSlotMs = Math.max(urlSlotMs, now - URL_BURST_COUNT * URL_DELAY_MS) + URL_DELAY_MS;
  urlTimer = setTimeout(writeUrl, urlSlotMs - now);
}

// The user may be about to reload the page, or to copy its address.
for (const type of ['beforeunload', 'blur']) addEventListener(type, writeUrl);

addEventListener('popstate', () => {
  clearTimeout(urlTimer);
  urlTimer = undefined;
  store.set(decodeState(location.hash));
});

/** A change of the state. It names only the settings that it changes, and undefined takes one out,
 * so that a link which was drawn earlier keeps the choices that were made since. */
export type Change = Partial<Omit<State, 'settings'>> & {
  settings?: Readonly<Record<string, string | undefined>>;
};

/** The state as the change would leave it. */
export function stateAfter(change: Change): State {
  const settings = Object.entries({ ...store.get().settings, ...change.settings }).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  return { ...store.get(), ...change, settings: Object.fromEntries(settings) };
}

function enter(next: State, mode: HistoryMode): void {
  if (mode === 'replace') {
    writeUrlSoon();
  } else {
    writeUrl();
    const fragment = encodeState(next);
    if (fragment !== location.hash) history.pushState(null, '', fragment);
  }
  store.set(next);
}

/** Moving only the viewport or a setting replaces by default, and all else pushes. While a range is
 * dragged, push its first change and replace the rest. */
export function update(change: Change, mode?: HistoryMode): void {
  const minor = Object.keys(change).every((key) => key === 'viewport' || key === 'settings');
  enter(stateAfter(change), mode ?? (minor ? 'replace' : 'push'));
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

/** The change that opens the timeline on an element or a range, and selects it. An instant is
 * only shown, since a range of no length would empty every list. */
export function revealing(target: Selection | TimeRange): Change {
  if (!('kind' in target)) {
    const range = target.to > target.from && { range: target };
    return { tab: 'timeline', ...range, viewport: viewportAround(target) };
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
  enter(leftStates.get(capture) ?? { ...decodeState(''), capture }, 'push');
}

export type SettingName = `${string}.${string}`;

/** A panel's choice that belongs in the URL. Name it "panel.choice". A URL can hold any text, so a
 * value outside `choices` reads as the default. */
export function useSetting<Value extends string = string>(
  name: SettingName,
  initial: NoInfer<Value>,
  choices?: readonly Value[],
): [Value, (value: Value, mode?: HistoryMode) => void] {
  const stored = useStore((state) => state.settings[name]) as Value | undefined;
  const set = useCallback(
    (value: Value, mode?: HistoryMode) => {
      update({ settings: { [name]: value === initial ? undefined : value } }, mode);
    },
    [name, initial],
  );
  return [stored !== undefined && (choices?.includes(stored) ?? true) ? stored : initial, set];
}

/** A setting that is one of some options' values, at first the first. */
export function useChoice<Value extends string>(
  name: SettingName,
  options: readonly [{ value: Value }, ...{ value: Value }[]],
): [Value, (value: Value) => void] {
  const values = options.map(({ value }) => value);
  const [value, set] = useSetting<Value>(name, options[0].value, values);
  return [value, (to) => set(to)];
}
