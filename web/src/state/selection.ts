// What can be selected. All times are nanoseconds since the start of the capture.

export interface TimeRange {
  from: number;
  to: number;
}

/** A `switch` names the same row as a `state`, but stands for the instant at which it starts. */
export const TIMED_KINDS = [
  'event',
  'marker',
  'counter',
  'sample',
  'state',
  'switch',
  'run',
] as const;
export type TimedKind = (typeof TIMED_KINDS)[number];

export interface TimedSelection {
  kind: TimedKind;
  /** A thread's id; but a counter's id for a `counter`, and a core's number for a `run`. */
  lane: number;
  start: number;
  duration: number;
  /** An event's id. Other kinds are found by lane and start, and have 0. */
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
  const kind = TIMED_KINDS.find((known) => known === name);
  const [lane = 0, start = 0, duration = 0, id = 0] = numbers;
  return kind ? { kind, lane, start, duration, id } : null;
}
