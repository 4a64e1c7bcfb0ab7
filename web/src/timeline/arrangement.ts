// How the user has arranged the lanes of a capture. Lanes are named by keys such as "thread 5".
import { openCapture } from '../api/captures';
import type { Observable } from '../state/observable';
import { preference } from '../state/preferences';

export type LaneFlag = 'pinned' | 'hidden' | 'collapsed' | 'flames';

export interface Move {
  key: string;
  target: string;
  side: 'before' | 'after';
}

export type Arrangement = Readonly<Record<LaneFlag, readonly string[]>> & {
  /** Applied in order, to the lanes as the server lists them. */
  readonly moves: readonly Move[];
};

export const UNARRANGED: Arrangement = {
  pinned: [],
  hidden: [],
  collapsed: [],
  flames: [],
  moves: [],
};

export function arrangement(): Observable<Arrangement> {
  return preference(`timeline.lanes.${openCapture().origin}`, UNARRANGED);
}

export function arrange(change: Partial<Arrangement>): void {
  arrangement().set({ ...arrangement().get(), ...change });
}

export function hasFlag(key: string, flag: LaneFlag): boolean {
  return arrangement().get()[flag].includes(key);
}

export function setFlag(key: string, flag: LaneFlag, on = !hasFlag(key, flag)): void {
  if (on === hasFlag(key, flag)) return;
  const keys = arrangement().get()[flag];
  const others = keys.filter((each) => each !== key);
  arrange({ [flag]: on ? [...others, key] : others });
}

export function moveLane(move: Move): void {
  if (move.key !== move.target) arrange({ moves: [...arrangement().get().moves, move] });
}
