// Says what is under the pointer.
import { useObservable } from '../state/observable';
import { formatCounted, formatDuration, formatReal, formatTime } from '../ui/format';
import { Tip } from '../ui/Tip';
import { isCause, isFlames, isFunctions } from './layout';
import { isStandIn } from './scene';
import type { Hover, Stage } from './stage';

function describe({ hit, values }: Hover): [title: string, detail: string] {
  const { band, box, lane, switchTime } = hit;
  const { name } = box.style;
  const duration = formatDuration(box.subjectDuration);
  if (switchTime !== undefined) return ['Context switch', formatTime(switchTime)];
  if (isStandIn(hit)) return ['Too many threads ran here', 'Zoom in to see what they did'];
  if (band.track === 'counters') {
    const [low = '', high = '', last = ''] = values.map(formatReal);
    const spread = `${formatCounted(box.count, 'value')} from ${low} to ${high}`;
    return [`${lane.facts.name}: ${last}`, box.count > 1 ? spread : formatTime(box.start)];
  }
  if (isFunctions(band.track)) {
    const many = box.count > 1 || isFlames(band.track);
    return [name || 'Samples', many ? formatCounted(box.count, 'sample') : formatTime(box.start)];
  }
  if (band.track === 'markers') {
    return [name, box.count > 1 ? `and ${box.count - 1} more` : formatTime(box.start)];
  }
  if (isCause(band.track, hit.row)) return [name, `Its longest step took ${duration}`];
  if (box.count === 1) return [name, duration];
  return [name, `${duration}, the longest of ${formatCounted(box.count, 'item')} here`];
}

export function Tooltip({ stage }: { stage: Stage }) {
  const hover = useObservable(stage.hover);
  if (!hover) return null;
  const [title, detail] = describe(hover);
  return <Tip at={hover.pointer} title={title} detail={detail} />;
}
