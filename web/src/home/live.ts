// The connected title and its capture in progress, as the server last told them.
import { complaintForPage } from '../api/advice';
import { captures, closedTabs, type CaptureFacts } from '../api/captures';
import { messageOf, request } from '../api/client';
import type { TableData } from '../api/types';
import { Observable } from '../state/observable';
import type { TimeRange } from '../state/selection';
import { HOME, revealing, store, switchCapture, update } from '../state/store';

export type CaptureType = 'timing' | 'summary' | 'callgraph' | 'instructions';

/** Times are since the title was connected. */
export interface LiveState {
  connection: number;
  title: string | null;
  pid: number | null;
  program: string | null;
  running: boolean;
  launched: boolean;
  now: number;
  folder: string;
  taken: number;
  order: number;
  phase: 'idle' | 'starting' | 'listening' | 'recording' | 'finishing';
  type: CaptureType;
  function: string | null;
  start: number | null;
  limit: number | null;
  ring: number | null;
  file: string | null;
  command: string | null;
  log: string | null;
  log_size: number;
  /** A sentence, and the calls of the last stack, one on each line. */
  crash: string | null;
  /** While the title has yet to start: the programs that the launcher has run. */
  seen: string | null;
  failed: boolean;
  complaints: string | null;
}

export interface Taken {
  name: string;
  type: CaptureType;
  start: number;
  duration: number;
  cause: string | null;
  order: number;
}

/** By the names of record's options. Those that are false or empty are left out. */
export type Asked = Readonly<Record<string, string | number | boolean | null | undefined>>;

const BUSY_POLL_MS = 100;
const CALM_POLL_MS = 500;

export const live = new Observable<LiveState | null>(null);
export const taken = new Observable<readonly Taken[]>([]);
/** Why the last thing that was asked for did not happen. */
export const trouble = new Observable<string | null>(null);

/** The capture that this page asked for, whose end it is to act on. */
let awaited: { order: number; opens: boolean } | null = null;
const posted = new Set<string>();
let timer: number | undefined;
let queue = Promise.resolve();

export function homeUrl(verb: string, asked: Asked = {}): string {
  const given = Object.entries(asked).filter(
    ([, value]) => value !== false && (value ?? '') !== '',
  );
  const query = new URLSearchParams(
    given.map(([name, value]) => [name, value === true ? '1' : String(value)]),
  );
  return `api/home/${verb}?${query.toString()}`;
}

async function rowsOf<R>(verb: string, asked: Asked = {}, method = 'GET'): Promise<readonly R[]> {
  const answer = await request(homeUrl(verb, asked), { method });
  return ((await answer.json()) as TableData<R>).rows;
}

/** `part` is on the capture's own clock. A file that has grown since is read anew. */
export async function openFile(name: string, part?: TimeRange): Promise<void> {
  const [facts] = await rowsOf<CaptureFacts>('open', { name }, 'POST');
  if (!facts) return;
  const all = await request('api/captures');
  captures.set(((await all.json()) as TableData<CaptureFacts>).rows);
  closedTabs.set(closedTabs.get().filter((path) => path !== facts.path));
  switchCapture(facts.id);
  if (part) update(revealing(part), 'replace');
  else if (facts.growing) update({ tab: 'timeline', viewport: null }, 'replace');
}

export function showTrouble(error: unknown): void {
  trouble.set(messageOf(error));
}

async function take(state: LiveState): Promise<void> {
  const before = live.get();
  if (state.taken !== taken.get().length || state.connection !== before?.connection) {
    taken.set(state.taken ? await rowsOf<Taken>('taken') : []);
  }
  live.set(state);
  if (awaited?.order !== state.order || state.phase !== 'idle') return;
  const { opens } = awaited;
  awaited = null;
  const result = taken.get().findLast(({ order }) => order === state.order);
  if (result && opens) await openFile(result.name);
  // Home itself shows the complaints, for as long as the server has them.
  if ((!result || state.failed) && (store.get().capture !== HOME || !state.complaints))
    trouble.set(state.complaints?.trim().split('\n').at(-1) || 'Nothing was recorded.');
}

/** Requests go one after another, so that the last answer is the newest. */
function ask(verb: string, asked: Asked, method: string, then?: (state: LiveState) => void) {
  const step = async () => {
    const [state] = await rowsOf<LiveState>(verb, asked, method);
    if (!state) return;
    then?.(state);
    await take({ ...state, complaints: state.complaints && complaintForPage(state.complaints) });
  };
  return (queue = queue.then(step).catch(showTrouble).finally(schedule));
}

/** Home keeps asking, since another page may connect a title. Other tabs ask only during a capture. */
function schedule(): void {
  clearTimeout(timer);
  const state = live.get();
  const busy = awaited !== null && (awaited.opens || state?.phase !== 'recording');
  if (busy || (state && (store.get().capture === HOME || state.phase !== 'idle'))) {
    timer = setTimeout(() => void refresh(), busy ? BUSY_POLL_MS : CALM_POLL_MS);
  }
}

export function refresh(): Promise<void> {
  return ask('state', {}, 'GET');
}

/** A verb that is still on its way is not sent again, so that a double click counts once. */
function post(verb: string, asked: Asked, then?: (state: LiveState) => void): void {
  if (posted.has(verb)) return;
  posted.add(verb);
  trouble.set(null);
  void ask(verb, asked, 'POST', then).finally(() => posted.delete(verb));
}

export function order(verb: string, asked: Asked = {}): void {
  post(verb, asked);
}

/** With `opens`, the capture gets a tab as soon as it is whole. */
export function startCapture(asked: Asked, opens: boolean): void {
  post('start', asked, (state) => (awaited = { order: state.order, opens }));
}
