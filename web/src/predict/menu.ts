// The way to "What if this were faster", from wherever a function or an event is named.
import { openCapture } from '../api/captures';
import type { Row } from '../api/types';
import { Observable } from '../state/observable';
import type { MenuItem } from '../ui/Menu';

export interface WhatIfSubject {
  kind: 'function' | 'event';
  name: string;
}

export const shownWhatIf = new Observable<WhatIfSubject | null>(null);

/** An exported page has no server to make a replay. */
export function canPredict(): boolean {
  return openCapture().from === undefined;
}

export function whatIfItems(kind: WhatIfSubject['kind'], name: string): MenuItem[] {
  if (!canPredict()) return [];
  return [{ label: 'What if this were faster', run: () => shownWhatIf.set({ kind, name }) }];
}

/** For a row that stands for events: all of one format, or one by its name. */
export function eventMenu(row: Row): MenuItem[] {
  const name = row.format ?? (row.kind === 'event' || 'event_id' in row ? row.name : null);
  return typeof name === 'string' && typeof row.function_id !== 'number'
    ? whatIfItems('event', name)
    : [];
}
