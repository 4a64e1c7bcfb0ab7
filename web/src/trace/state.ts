// What the tabs of an instruction trace share: the simulated caches, and the ways between them.
import type { CaptureFacts } from '../api/captures';
import type { Options } from '../api/client';
import type { Row } from '../api/types';
import { store, useStore, type Change, type State } from '../state/store';
import { functionLink } from '../table/links';

export const CACHE_OPTIONS = ['l1i', 'l1d', 'l2', 'llc', 'tlb'] as const;

export function hasTrace({ type }: CaptureFacts): boolean {
  return type === 'instructions';
}

/** The caches that the user has resized, as every view of a trace takes them. */
export function useGeometry(): Options {
  const read = (state: State) => CACHE_OPTIONS.map((name) => state.settings[`trace.${name}`]);
  useStore((state) => read(state).join(' '));
  return Object.fromEntries(read(store.get()).map((value, n) => [CACHE_OPTIONS[n] ?? '', value]));
}

/** A change of settings in which an empty value takes one out. */
export function settingsWith(changes: Record<string, string>): Change['settings'] {
  return Object.fromEntries(Object.entries(changes).map(([name, to]) => [name, to || undefined]));
}

/** Opens the code of a row's function, at its line and its instruction if it has those. */
export function inCode(row: Row): Change {
  const place = {
    'trace.line': String(row.line ?? ''),
    'trace.address': String(row.address ?? ''),
  };
  return { tab: 'functions', selection: functionLink(row), settings: settingsWith(place) };
}

export function inList(seq: number): Change {
  return { tab: 'instructions', settings: settingsWith({ 'trace.seq': String(seq) }) };
}
