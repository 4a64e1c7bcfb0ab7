// The kinds of track that a lane can show, by the names of their TrackKinds in C.
import type { TimedKind } from '../state/selection';

export interface TrackLook {
  /** In CSS pixels. */
  rowHeight: number;
  /** Stands beside the band, unless that is its lane's first. */
  label?: string;
  /** How draw-bands.ts draws it, unless as plain boxes. */
  shape?: 'markers' | 'states' | 'samples' | 'graph';
  /** What a click on a box selects, by the start, duration and id of the box's subject. */
  selects?: TimedKind;
  /** The selection's lane is the subject's thread, and not the lane that the box lies in. */
  ofThread?: boolean;
}

const LOOKS = {
  events: { rowHeight: 18, selects: 'event', ofThread: true },
  'core-events': { rowHeight: 18, label: 'events', selects: 'event', ofThread: true },
  markers: { rowHeight: 13, label: 'markers', shape: 'markers', selects: 'marker' },
  states: { rowHeight: 14, label: 'state', shape: 'states', selects: 'state' },
  runs: { rowHeight: 18, selects: 'run' },
  samples: { rowHeight: 12, shape: 'samples', selects: 'sample', ofThread: true },
  'core-samples': { rowHeight: 12, shape: 'samples', selects: 'sample', ofThread: true },
  flames: { rowHeight: 16, selects: 'sample', ofThread: true },
  'core-flames': { rowHeight: 16, selects: 'sample', ofThread: true },
  calls: { rowHeight: 16, label: 'function calls', selects: 'call', ofThread: true },
  'core-calls': { rowHeight: 16, label: 'function calls', selects: 'call', ofThread: true },
  counters: { rowHeight: 30, shape: 'graph', selects: 'counter' },
  path: { rowHeight: 18, selects: 'state', ofThread: true },
  spans: { rowHeight: 14, selects: 'span' },
  'file-io': { rowHeight: 15, label: 'file I/O', selects: 'file' },
  'ring-requests': { rowHeight: 14, selects: 'request' },
  'gpu-work': { rowHeight: 18, selects: 'gpu-work' },
  'gpu-events': { rowHeight: 18, selects: 'gpu-event' },
  'gpu-frames': { rowHeight: 16, label: 'frames', selects: 'event' },
  'gpu-jobs': { rowHeight: 18, selects: 'gpu-job' },
  links: { rowHeight: 0 },
  losses: { rowHeight: 0 },
} satisfies Record<string, TrackLook>;

export type TrackName = keyof typeof LOOKS;

export const TRACKS: Readonly<Record<TrackName, TrackLook>> = LOOKS;
