// One line about the selection, in place of Element Details. The page has no more than its boxes.
import { useLoad } from '../api/hooks';
import { useFunctionFacts } from '../calls/selected';
import { encodeSelection, isTimed, rangeOf, type TimedSelection } from '../state/selection';
import { useStore } from '../state/store';
import { unpack } from '../timeline/strip';
import { TRACKS, type TrackName } from '../timeline/tracks';
import { formatDuration, formatTime } from '../ui/format';
import { drawTrack } from './tiles';

async function findName(selection: TimedSelection): Promise<string | undefined> {
  const { kind, lane, start, duration } = selection;
  if (kind === 'switch') return 'Context switch';
  const tracks = (Object.keys(TRACKS) as TrackName[]).filter(
    (name) => TRACKS[name].selects === kind,
  );
  for (const track of tracks) {
    const strips = await drawTrack({ track, lane }, rangeOf({ ...selection, duration: 0 }), 1);
    const box = strips
      .flatMap((strip) => unpack(strip).boxes)
      .find((each) => each.subjectStart === start && each.subjectDuration === duration);
    if (box) return box.style.name;
  }
  return undefined;
}

export function Selected() {
  const selection = useStore((state) => state.selection);
  const timed = isTimed(selection) ? selection : null;
  const name = useLoad(timed && encodeSelection(timed), async () => timed && findName(timed));
  const facts = useFunctionFacts(selection?.kind === 'function' ? selection.id : null);
  return (
    <div class="toolbar selected" role="status" aria-label="Selection" aria-busy={name.loading}>
      {timed ? (
        <>
          <strong class="clip">{name.data}</strong>
          {timed.duration > 0 && <span class="number">{formatDuration(timed.duration)}</span>}
          <span class="number muted">at {formatTime(timed.start)}</span>
        </>
      ) : (
        <span class="muted clip">
          {facts
            ? `${facts.function} stands out among the functions.`
            : 'Click an event, a wait or a sample. The wheel, or W, A, S and D, zoom and pan.'}
        </span>
      )}
    </div>
  );
}
