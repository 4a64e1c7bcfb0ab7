// What the rows of the GPU's views stand for on the timeline.
import type { Row } from '../api/types';
import type { Selection } from '../state/selection';

/** A batch or a GPU event, by the columns of GPU_LINK_COLUMNS. */
export function gpuLink({ element, queue_id, start, duration, id }: Row): Selection | null {
  if (element !== 'gpu-work' && element !== 'gpu-event') return null;
  return {
    kind: element,
    lane: Number(queue_id),
    start: Number(start),
    duration: Number(duration),
    id: Number(id),
  };
}

export function fenceLink({ process_id, start, duration, id }: Row): Selection {
  return {
    kind: 'fence',
    lane: Number(process_id),
    start: Number(start),
    duration: Number(duration),
    id: Number(id),
  };
}
