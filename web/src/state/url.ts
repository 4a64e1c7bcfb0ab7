// The viewer's state, and its form in the fragment of the URL.
import { decodeSelection, encodeSelection, type Selection, type TimeRange } from './selection';

export interface State {
  /** The capture's place among those that the server has open; or HOME. */
  capture: number;
  tab: string;
  /** What the timeline shows; null until something has chosen. */
  viewport: TimeRange | null;
  /** The range that was dragged out, which Range Details describes. */
  range: TimeRange | null;
  selection: Selection | null;
  /** Ids (not pids) of the processes that are visible beside the title. */
  processes: readonly number[];
  lanes: 'threads' | 'cores';
  /** Panels' own choices; see useSetting. */
  settings: Readonly<Record<string, string>>;
}

export const HOME = -1;

const OWN_KEYS = ['capture', 'tab', 'viewport', 'range', 'selection', 'processes', 'lanes'];

export function encodeRange(range: TimeRange | null): string {
  return range ? `${Math.round(range.from)}_${Math.round(range.to)}` : '';
}

function decodeNumbers(text: string | null): number[] {
  return text ? text.split('_').map(Number).filter(Number.isSafeInteger) : [];
}

export function decodeRange(text: string | null): TimeRange | null {
  const [from, to] = decodeNumbers(text);
  return from !== undefined && to !== undefined && from < to ? { from, to } : null;
}

export function encodeState(state: State): string {
  const entries = Object.entries({
    capture: state.capture ? String(state.capture) : '',
    tab: state.tab,
    viewport: encodeRange(state.viewport),
    range: encodeRange(state.range),
    selection: state.selection ? encodeSelection(state.selection) : '',
    processes: state.processes.join('_'),
    lanes: state.lanes === 'cores' ? 'cores' : '',
  }).filter(([, value]) => value !== '');
  return `#${new URLSearchParams([...entries, ...Object.entries(state.settings)]).toString()}`;
}

export function decodeState(fragment: string): State {
  const fields = new URLSearchParams(fragment.replace(/^#/, ''));
  return {
    capture: decodeNumbers(fields.get('capture'))[0] ?? 0,
    tab: fields.get('tab') ?? 'summary',
    viewport: decodeRange(fields.get('viewport')),
    range: decodeRange(fields.get('range')),
    selection: decodeSelection(fields.get('selection') ?? ''),
    processes: decodeNumbers(fields.get('processes')),
    lanes: fields.get('lanes') === 'cores' ? 'cores' : 'threads',
    settings: Object.fromEntries([...fields].filter(([key]) => !OWN_KEYS.includes(key))),
  };
}
