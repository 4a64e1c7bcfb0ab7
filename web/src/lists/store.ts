// The three lists of functions that the server keeps for each executable.
import { useEffect } from 'preact/hooks';
import { messageOf, request } from '../api/client';
import type { TableData } from '../api/types';
import { Observable, useObservable } from '../state/observable';

export type ListName = 'tracked' | 'brackets' | 'excluded';

export interface Lists {
  entries: Readonly<Record<ListName, readonly string[]>>;
  /** Why they could not be read, or the last change could not be made. */
  error?: string;
  busy: boolean;
}

const known = new Map<string, Observable<Lists>>();
/** Requests go one after another, so that the last answer is the newest. */
let queue = Promise.resolve();

export function listsOf(executable: string): Observable<Lists> {
  const lists =
    known.get(executable) ??
    new Observable<Lists>({ entries: { tracked: [], brackets: [], excluded: [] }, busy: false });
  known.set(executable, lists);
  return lists;
}

async function fetchEntries(url: string, init: RequestInit): Promise<Lists['entries']> {
  const answer = await request(url, init);
  const { rows } = (await answer.json()) as TableData<{ list: ListName; entry: string }>;
  const of = (name: ListName) => rows.filter(({ list }) => list === name).map(({ entry }) => entry);
  return { tracked: of('tracked'), brackets: of('brackets'), excluded: of('excluded') };
}

function ask(executable: string, url: string, init: RequestInit = {}): Promise<void> {
  const lists = listsOf(executable);
  lists.set({ ...lists.get(), busy: true });
  return (queue = queue.then(async () => {
    const outcome = await fetchEntries(url, init).then(
      (entries) => ({ entries }),
      (error: unknown) => ({ entries: lists.get().entries, error: messageOf(error) }),
    );
    lists.set({ ...outcome, busy: false });
  }));
}

/** A failure is left in the lists' `error`. */
export function changeList(
  executable: string,
  list: ListName,
  change: 'add' | 'remove',
  entries: readonly string[],
): Promise<void> {
  const query = new URLSearchParams({ executable, list }).toString();
  return ask(executable, `api/lists/${change}?${query}`, {
    method: 'POST',
    body: entries.join('\n'),
  });
}

/** Reads them anew when the component appears, since their files can be edited too. */
export function useLists(executable: string): Lists {
  useEffect(
    () => void ask(executable, `api/lists?${new URLSearchParams({ executable }).toString()}`),
    [executable],
  );
  return useObservable(listsOf(executable));
}
