// The time of each frame, over the whole capture.
import { useMemo } from 'preact/hooks';
import { useCapture } from '../api/captures';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { ViewRow } from '../api/types';
import { BudgetField, parseBudget, USUAL_FRAME_BUDGET } from '../graph/BudgetField';
import type { GraphPoint } from '../graph/draw';
import { TimeGraph } from '../graph/TimeGraph';
import { showingFrame } from '../path/subject';
import { reveal, update, useSetting } from '../state/store';
import { Card } from '../ui/Card';
import { Empty } from '../ui/Notice';

/** `start` and `span` place the frames that it stands for; the rest describes the longest. */
type FrameTimesRow = ViewRow<
  'frame-times',
  | 'start'
  | 'span'
  | 'count'
  | 'mean'
  | 'name'
  | 'longest_start'
  | 'duration'
  | 'event_id'
  | 'thread_id'
>;

const GRAPH_POINTS = 1000;

function pointOf(row: FrameTimesRow): GraphPoint {
  const { start: time, count, mean, name, duration, thread_id: lane, event_id: id } = row;
  const target = { kind: 'event', lane, start: row.longest_start, duration, id } as const;
  return { time, span: 0, count, min: 0, mean, max: duration, name, target };
}

export function FrameGraph() {
  const { duration, from = 0, to = duration } = useCapture();
  const frames = useView<FrameTimesRow>('frame-times', { points: GRAPH_POINTS });
  const points = useMemo(() => frames.data?.rows.map(pointOf) ?? [], [frames.data]);
  const [budget, setBudget] = useSetting('frames.budget', USUAL_FRAME_BUDGET);
  const tools = points.length > 0 && (
    <>
      <span class="muted clip">Click a frame, or drag out a range, to see it on the timeline.</span>
      <span class="spacer" />
      <BudgetField text={budget} shape="bars" onChange={setBudget} />
    </>
  );
  return (
    <Card
      title="Frame times"
      class={points.length || frames.loading ? 'wide frame-graph' : 'lacking'}
      tools={tools}
    >
      <Loaded from={frames}>
        {({ notes }) =>
          points.length === 0 ? (
            <Empty title="No frames">{notes.join(' ')}</Empty>
          ) : (
            <TimeGraph
              label="Graph of frame times"
              range={{ from, to }}
              points={points}
              shape="bars"
              color={0}
              budget={parseBudget(budget, 'bars')}
              onZoom={reveal}
              onPick={(frame) => update(showingFrame(frame), 'push')}
            />
          )
        }
      </Loaded>
    </Card>
  );
}
