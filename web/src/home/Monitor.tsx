// The System Monitor: live graphs of the title, with its captures in green.
import { useRef, useState } from 'preact/hooks';
import { during, fetchTable } from '../api/client';
import { useLoad } from '../api/hooks';
import { useObservable } from '../state/observable';
import { usePreference } from '../state/preferences';
import type { TimeRange } from '../state/selection';
import { Card } from '../ui/Card';
import { Segmented } from '../ui/Choice';
import { drag } from '../ui/drag';
import { formatDuration, formatTime } from '../ui/format';
import { homeUrl, openFile, showTrouble, taken, type Asked, type LiveState } from './live';
import { MonitorGraph, type Graph, type Point } from './MonitorGraph';

const SPANS = [
  { value: '30', label: '30 s' },
  { value: '300', label: '5 min' },
  { value: 'all', label: 'All' },
] as const;
const SHORTEST_SPAN_NS = 30e9;
const REFRESH_NS = 400e6;
const TICK_COUNT = 5;

const GRAPHS: readonly (Omit<Graph, 'series'> & { key: string })[] = [
  {
    key: 'frames',
    title: 'Frame time',
    look: 'bars',
    hint: 'No event repeats like a frame. A capture with GPU timing shows presents here.',
  },
  { key: 'cpu', title: 'CPU', look: 'lines' },
  { key: 'cores', title: 'Cores', look: 'bands' },
  { key: 'gpu', title: 'GPU', look: 'lines' },
  { key: 'memory', title: 'Memory', look: 'lines' },
  { key: 'io', title: 'I/O', look: 'lines' },
];

function graphsOf(points: readonly Point[]): Graph[] {
  const bySeries = new Map<string, Point[]>();
  for (const point of points) {
    const key = `${point.graph}/${point.name}`;
    if (!bySeries.get(key)?.push(point)) bySeries.set(key, [point]);
  }
  const seriesOf = (key: string) => [...bySeries.values()].filter(([one]) => one?.graph === key);
  return [
    ...GRAPHS.map(({ key, ...graph }) => ({
      ...graph,
      // The choice of the frame event may have changed; the last is the best.
      series: key === 'frames' ? seriesOf(key).slice(-1) : seriesOf(key),
    })).filter(({ series, hint }) => series.length > 0 || hint),
    ...seriesOf('counters').map((series): Graph => ({
      title: series[0]?.name ?? '',
      look: 'lines',
      series: [series],
    })),
  ];
}

interface Stretch extends TimeRange {
  name: string;
  cause: string | null;
}

function useStretches(state: LiveState): Stretch[] {
  const done = useObservable(taken).map(({ name, start, duration, cause }) => ({
    name,
    cause,
    from: start,
    to: start + duration,
  }));
  const { phase, ring, start, file, type, now } = state;
  const growing = phase === 'recording' && type === 'timing' && !ring && start !== null && file;
  return growing ? [...done, { name: file, cause: null, from: start, to: now }] : done;
}

function overlap(a: TimeRange, b: TimeRange): TimeRange {
  return { from: Math.max(a.from, b.from), to: Math.min(a.to, b.to) };
}

function lengthOf({ from, to }: TimeRange): number {
  return to - from;
}

function OpenPart({ range, stretches }: { range: TimeRange; stretches: readonly Stretch[] }) {
  const shared = (stretch: Stretch) => lengthOf(overlap(stretch, range));
  const [best] = stretches.toSorted((a, b) => shared(b) - shared(a));
  if (!best || shared(best) <= 0) return <span class="muted">Nothing was captured there.</span>;
  const { from, to } = overlap(best, range);
  const part = { from: from - best.from, to: to - best.from };
  return (
    <button class="primary" onClick={() => void openFile(best.name, part).catch(showTrouble)}>
      Open these {formatDuration(to - from)}
    </button>
  );
}

export function Monitor({ state }: { state: LiveState }) {
  const [span, setSpan] = usePreference<string>('home.span', SPANS[0].value);
  // While a range is selected, the graphs hold still.
  const [held, setHeld] = useState<{ window: TimeRange; range: TimeRange } | null>(null);
  const [at, setAt] = useState<number | null>(null);
  const length = span === 'all' ? Math.max(state.now, SHORTEST_SPAN_NS) : Number(span) * 1e9;
  const from = Math.max(0, state.now - length);
  const window = held?.window ?? { from, to: from + length };
  const { data } = useLoad(`${span} ${Math.floor(state.now / REFRESH_NS)} ${state.running}`, () =>
    fetchTable<Point>(homeUrl('monitor', during(window) as Asked)),
  );
  const stretches = useStretches(state);

  const plot = useRef<HTMLDivElement>(null);
  const timeAt = (clientX: number) => {
    const { left = 0, width = 1 } = plot.current?.getBoundingClientRect() ?? {};
    return window.from + lengthOf(window) * Math.min(1, Math.max(0, (clientX - left) / width));
  };
  const onPointerDown = (press: PointerEvent) => {
    setHeld(null);
    if (press.target instanceof HTMLButtonElement) return;
    drag(press, (dx) => {
      const [a, b] = [timeAt(press.clientX), timeAt(press.clientX + dx)];
      if (Math.abs(dx) > 2)
        setHeld({ window, range: { from: Math.min(a, b), to: Math.max(a, b) } });
    });
  };
  const place = (range: TimeRange) => ({
    left: `${(100 * (range.from - window.from)) / lengthOf(window)}%`,
    width: `${(100 * lengthOf(range)) / lengthOf(window)}%`,
  });

  const tools = (
    <>
      <span class="spacer" />
      {held && <OpenPart range={held.range} stretches={stretches} />}
      {held && <button onClick={() => setHeld(null)}>Follow</button>}
      <Segmented label="Time shown" options={SPANS} value={span} onChange={setSpan} />
    </>
  );
  return (
    <Card title="System Monitor" class="monitor" tools={tools}>
      <div class="scroll">
        <div class="monitor-graphs">
          <div class="monitor-axis muted">
            {Array.from({ length: TICK_COUNT }, (_, tick) => (
              <span key={tick}>
                {formatTime(window.from + (lengthOf(window) * tick) / TICK_COUNT, 1e9)}
              </span>
            ))}
          </div>
          {(data ? graphsOf(data.rows) : []).map((graph) => (
            <MonitorGraph
              key={graph.title}
              graph={graph}
              window={window}
              at={at ?? Math.min(state.now, window.to)}
            />
          ))}
          <div
            ref={plot}
            class="monitor-plot"
            onPointerDown={onPointerDown}
            onPointerMove={({ clientX }) => setAt(timeAt(clientX))}
            onPointerLeave={() => setAt(null)}
          >
            {stretches
              .filter((stretch) => lengthOf(overlap(stretch, window)) >= 0)
              .map((stretch) => (
                <div key={stretch.name} class="captured" style={place(overlap(stretch, window))}>
                  <button
                    aria-label={`Open ${stretch.name}`}
                    title={[stretch.name, stretch.cause].filter(Boolean).join(': ')}
                    onClick={() => void openFile(stretch.name).catch(showTrouble)}
                  />
                </div>
              ))}
            {held && <div class="chosen" style={place(held.range)} />}
            {at !== null && <div class="pointer" style={place({ from: at, to: at })} />}
          </div>
        </div>
      </div>
    </Card>
  );
}
