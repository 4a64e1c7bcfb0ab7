// The metrics that have a graph, as the URL holds them.
import type { Options } from '../api/client';
import type { Row } from '../api/types';
import { USUAL_FRAME_BUDGET } from '../graph/BudgetField';

export const MEASURES = [
  { value: 'duration', label: 'Duration' },
  { value: 'execution', label: 'Execution' },
  { value: 'stall', label: 'Stall' },
  { value: 'self', label: 'Self time' },
] as const;

const KINDS = ['event', 'counter', 'gpu-event', 'gpu-work'] as const;

export interface Chosen {
  processId: number;
  kind: (typeof KINDS)[number];
  /** An event's format, or a counter's name. */
  name: string;
  measure: (typeof MEASURES)[number]['value'];
  /** As typed. */
  budget: string;
}

/** From a row of the view "metrics"; null for that of a process. */
export function chosenOf({ kind: given, metric, process_id, is_frame }: Row): Chosen | null {
  const kind = KINDS.find((known) => known === given);
  if (!kind) return null;
  const budget = is_frame ? USUAL_FRAME_BUDGET : '';
  return { processId: Number(process_id), kind, name: String(metric), measure: 'duration', budget };
}

export function isOfRow(chosen: Chosen, row: Row): boolean {
  return (
    chosen.name === row.metric && chosen.kind === row.kind && chosen.processId === row.process_id
  );
}

/** The frames, or else the heaviest event; the heaviest beside that, and on a GPU; and a counter. */
export function firstChoice(rows: readonly Row[]): Chosen[] {
  const events = rows.filter((row) => row.kind === 'event');
  const main = events.find((row) => row.is_frame) ?? events[0];
  const counter = rows.find((row) => row.kind === 'counter');
  const onGpu = rows.find((row) => row.kind === 'gpu-event' || row.kind === 'gpu-work');
  const picks = [main, events.find((row) => row !== main), onGpu, counter];
  return picks.flatMap((row) => (row && chosenOf(row)) ?? []);
}

export function optionsOf({ processId, kind, name, measure }: Chosen): Options {
  return { [kind]: name, measure, 'of-process-id': processId };
}

export function encodeChosen(all: readonly Chosen[]): string {
  const lines = all.map(({ processId, kind, measure, budget, name }) =>
    [processId, kind, measure, budget, name].map(encodeURIComponent).join(','),
  );
  return lines.join(';') || 'none';
}

export function decodeChosen(text: string): Chosen[] {
  return text.split(';').flatMap((line) => {
    const [id, given, wanted, budget = '', name = ''] = line
      .split(',')
      .map((field) => new URLSearchParams(`field=${field}`).get('field') ?? '');
    const measure = MEASURES.find(({ value }) => value === wanted)?.value;
    const kind = KINDS.find((known) => known === given);
    return measure && kind ? [{ processId: Number(id), kind, measure, budget, name }] : [];
  });
}
