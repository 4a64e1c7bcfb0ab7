// What can be selected. All times are nanoseconds since the start of the capture.

export interface TimeRange {
  from: number;
  to: number;
}

/** For each kind: the kind of lane that it lies in ("any" by its lane id), and whether it has an id. */
export const TIMED_KINDS = {
  event: { lane: 'any', hasId: true },
  call: { lane: 'thread', hasId: true },
  marker: { lane: 'thread', hasId: false },
  counter: { lane: 'counter', hasId: false },
  sample: { lane: 'thread', hasId: false },
  state: { lane: 'thread', hasId: false },
  /** Names the same row as a `state`, but stands for the instant at which it starts. */
  switch: { lane: 'thread', hasId: false },
  run: { lane: 'core', hasId: false },
  file: { lane: 'thread', hasId: false },
  request: { lane: 'ring', hasId: false },
  'gpu-work': { lane: 'queue', hasId: true },
  'gpu-event': { lane: 'queue', hasId: true },
  /** Of any stream that src/analysis/timeline/spans.h shows. */
  span: { lane: 'any', hasId: true },
  fence: { lane: 'process', hasId: true },
  /** Its id is its latency. */
  flow: { lane: 'process', hasId: true },
  /** Its id is that of its process. */
  'gpu-job': { lane: 'engine', hasId: true },
} as const;
export type TimedKind = keyof typeof TIMED_KINDS;

export interface TimedSelection {
  kind: TimedKind;
  /** A thread's id, a counter's id or a core's number, by its kind. */
  lane: number;
  start: number;
  duration: number;
  /** 0 for the kinds that have none, which are found by lane and start. */
  id: number;
}

export interface FunctionSelection {
  kind: 'function';
  id: number;
}

export type Selection = TimedSelection | FunctionSelection;

export function isTimed(selection: Selection | null): selection is TimedSelection {
  return selection !== null && selection.kind !== 'function';
}

export function rangeOf({ start, duration }: TimedSelection): TimeRange {
  return { from: start, to: start + duration };
}

export function sameSelection(a: Selection | null, b: Selection | null): boolean {
  if (a === null || b === null) return a === b;
  if (a.kind !== b.kind || a.id !== b.id) return false;
  return !isTimed(a) || !isTimed(b) || (a.lane === b.lane && a.start === b.start);
}

export function encodeSelection(selection: Selection): string {
  const fields = isTimed(selection) ? [selection.lane, selection.start, selection.duration] : [];
  return [selection.kind, ...fields, selection.id].join('_');
}

export function decodeSelection(text: string): Selection | null {
  const [name, ...fields] = text.split('_');
  const numbers = fields.map(Number);
  if (!numbers.every(Number.isFinite)) return null;
  if (name === 'function') return { kind: name, id: numbers[0] ?? 0 };
  const kind = (Object.keys(TIMED_KINDS) as TimedKind[]).find((known) => known === name);
  const [lane = 0, start = 0, duration = 0, id = 0] = numbers;
  return kind ? { kind, lane, start, duration, id } : null;
}
