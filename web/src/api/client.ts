// Requests to the server. URLs are relative, as the page's own path holds the token.
import type { TimeRange } from '../state/selection';
import { store } from '../state/store';
import { errorForPage, noteForPage } from './advice';
import { noteDamage } from './captures';
import type { Row, TableData, ViewName, ViewRow } from './types';

/** A view's options, as `report` takes them. Null and undefined are left out. */
export type Options = Readonly<
  Record<string, string | number | boolean | readonly (string | number)[] | null | undefined>
>;

/** A time or a length, as an option takes it. */
export function ns(value: number): string {
  return `${Math.max(0, Math.round(value))}ns`;
}

/** The options `from` and `to`; none for the whole capture. */
export function during(range: TimeRange | null): Options {
  return range ? { from: ns(Math.floor(range.from)), to: ns(Math.ceil(range.to)) } : {};
}

export function captureUrl(path: string): string {
  return `api/captures/${store.get().capture}/${path}`;
}

/** For the open capture and its visible processes, unless the options name others. */
export function routeUrl(path: string, options: Options): string {
  const query = new URLSearchParams();
  const all: Options = { 'process-id': store.get().processes, ...options };
  for (const [name, value] of Object.entries(all)) {
    if (value != null && String(value) !== '') query.set(name, String(value));
  }
  return captureUrl(`${path}?${query.toString()}`);
}

export function viewUrl(view: string, options: Options = {}, suffix: '' | '.csv' = ''): string {
  return routeUrl(`views/${view}${suffix}`, options);
}

/** The URL of all rows of a view as CSV, from one that may ask for only some. */
export function wholeCsvUrl(url: string, order: { sort: string; match: string }): string {
  const [path = '', query] = url.split('?');
  const options = new URLSearchParams(query);
  for (const name of ['offset', 'open', 'toward']) options.delete(name);
  for (const [name, value] of Object.entries({ ...order, limit: '0' })) {
    if (value !== '') options.set(name, value);
  }
  return `${path}.csv?${options.toString()}`;
}

let standIn: ((url: string) => Promise<Response>) | undefined;

/** For an exported page, which has its answers inside. */
export function replaceServer(answer: (url: string) => Promise<Response>): void {
  standIn = answer;
}

export function hasServer(): boolean {
  return standIn === undefined;
}

/** Rejects with the server's own sentence. Aborting the signal stops the work on the server too. */
export async function request(url: string, init: RequestInit = {}): Promise<Response> {
  if (standIn) return standIn(url);
  const response = await fetch(url, init).catch((error: unknown) => {
    if (init.signal?.aborted) throw error;
    throw new Error('The server does not answer. Start "tickscope view" again, and open its URL.');
  });
  noteDamage(response);
  if (!response.ok) {
    throw new Error(errorForPage((await response.text()).trim(), url.startsWith('api/home/')));
  }
  return response;
}

export async function readTable<R = Row>(response: Response): Promise<TableData<R>> {
  const table = (await response.json()) as TableData<R>;
  return { ...table, notes: table.notes.map(noteForPage) };
}

export async function fetchTable<R = Row>(
  url: string,
  signal?: AbortSignal,
): Promise<TableData<R>> {
  return { ...(await readTable<R>(await request(url, { signal }))), url };
}

/** fetchView('threads', { ...during(range), 'thread-id': [4, 5] }, signal). */
export function fetchView<V extends ViewName>(
  view: V,
  options?: Options,
  signal?: AbortSignal,
): Promise<TableData<ViewRow<V>>>;
export function fetchView<R = Row>(
  view: string,
  options?: Options,
  signal?: AbortSignal,
): Promise<TableData<R>>;
export function fetchView<R>(view: string, options?: Options, signal?: AbortSignal) {
  return fetchTable<R>(viewUrl(view, options), signal);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
