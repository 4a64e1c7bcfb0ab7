// The captures that the server has open.
import { Observable, useObservable } from '../state/observable';
import { preference } from '../state/preferences';
import { store, useStore } from '../state/store';

export interface CaptureFacts {
  id: number;
  name: string;
  path: string;
  /** In nanoseconds. */
  duration: number;
  /** The start on CLOCK_MONOTONIC, which SQL's times are on; as text, since it may exceed 2^53. */
  origin: string;
  /** What is known to be wrong with the file. Damage is found as the file is read. */
  damage: string | null;
  /** As `record --type` has it. */
  type: string | null;
  /** The title's, on the machine that recorded it; only its name if the path is not known. */
  executable: string | null;
  /** How many hooked calls it holds one by one. */
  calls: number;
  /** As `record --pmc` had them. */
  counters: string | null;
  /** A recorder is writing it. `duration` is then what it was when the open tab was loaded. */
  growing: number;
  /** In an exported page, the range that it holds. */
  from?: number;
  to?: number;
}

export function hasCallTree({ type }: CaptureFacts): boolean {
  return type === 'summary' || type === 'callgraph';
}

export const captures = new Observable<readonly CaptureFacts[]>([]);

/** The paths of the captures whose tabs the user has closed. */
export const closedTabs = preference<readonly string[]>('closed', [], sessionStorage);

/** The captures that have a tab. */
export function useShownCaptures(): readonly CaptureFacts[] {
  const current = useStore((state) => state.capture);
  const closed = useObservable(closedTabs);
  return useObservable(captures).filter(({ id, path }) => id === current || !closed.includes(path));
}

/** Files of one name are told apart by as many of their folders as that takes. */
export function captureLabel({ name, path }: CaptureFacts): string {
  const rivals = captures.get().filter((other) => other.name === name && other.path !== path);
  if (rivals.length === 0) return name;
  const parts = path.split('/');
  const endings = parts.map((_, count) => parts.slice(-1 - count).join('/'));
  return (
    endings.find((end) => !rivals.some((other) => `/${other.path}`.endsWith(`/${end}`))) ?? path
  );
}

let lastOpen: CaptureFacts | undefined;

/** The App renders tabs only for a capture that exists, and anew for each. Those that are on their
 * way out, as Home opens, still get the one that they had. */
export function openCapture(): CaptureFacts {
  const facts = (lastOpen = captures.get()[store.get().capture] ?? lastOpen);
  if (!facts) throw new Error('no capture is open');
  return facts;
}

export function useCapture(): CaptureFacts {
  useStore((state) => state.capture);
  return openCapture();
}

/** By capture id: how long a growing capture has become. */
export const grown = new Observable<Readonly<Record<number, number>>>({});

export function latestDuration({ id, duration }: CaptureFacts = openCapture()): number {
  return Math.max(duration, grown.get()[id] ?? 0);
}

/** Takes note of what a response says about its capture's damage. */
export function noteDamage(response: Response): void {
  const damage = response.headers.get('Tickscope-Damage');
  const facts = captures.get()[Number(/\/api\/captures\/(\d+)\//.exec(response.url)?.[1])];
  if (damage === null || facts?.damage !== null) return;
  captures.set(captures.get().map((each) => (each === facts ? { ...each, damage } : each)));
}
