// How the times of a function's calls spread. Both axes are logarithmic, so that one slow call
// among a million still shows.
import './calls.css';
import { useState } from 'preact/hooks';
import { ns } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { ViewRow } from '../api/types';
import { captureCallgraph } from '../home/deeper';
import { reveal } from '../state/store';
import { timedLink } from '../table/links';
import { copyText } from '../ui/export';
import { formatCounted, formatDuration, formatPercent } from '../ui/format';
import { Empty } from '../ui/Notice';

type BarRow = ViewRow<
  'function-histogram',
  'from' | 'to' | 'calls' | 'percent' | 'outlier' | 'median'
>;

const ARROW_STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };
/** The axis spans at least this factor, so that a lone bar is not a wall. */
const LEAST_SPAN = 10;
const MOST_TICKS = 7;

const longestOf = timedLink('call');
const logOf = (time: number) => Math.log10(Math.max(1, time));

function axisOf(bars: readonly BarRow[]) {
  const [first, last] = [logOf(bars[0]?.from ?? 1), logOf(bars.at(-1)?.to ?? 1)];
  const margin = Math.max((logOf(LEAST_SPAN) - (last - first)) / 2, (last - first) * 0.04);
  const [low, high] = [first - margin, last + margin];
  const place = (time: number) => (100 * (logOf(time) - low)) / (high - low);
  const ticksOf = (steps: readonly number[]) =>
    Array.from({ length: Math.ceil(high) + 1 }, (_, power) =>
      steps.map((step) => step * 10 ** power),
    )
      .flat()
      .filter((time) => place(time) > 4 && place(time) < 96);
  const ticks = [
    [1, 2, 5],
    [1, 3],
  ]
    .map(ticksOf)
    .find(({ length }) => length <= MOST_TICKS);
  return { place, ticks: ticks ?? ticksOf([1]) };
}

function describe(bar: BarRow): string {
  const range = `${formatDuration(bar.from)} to ${formatDuration(bar.to)}`;
  return `${range}: ${formatCounted(bar.calls, 'call')}, ${formatPercent(bar.percent)}`;
}

/** With a bar, the options capture a call that is at least as slow as those in it. */
function Advice({ id, note, bar }: { id: number | null; note: string; bar?: BarRow }) {
  const words = note.slice(0, note.indexOf('--'));
  const usual = note.slice(words.length);
  const options = bar ? usual.replace(/(.*--slower-than )\w+/, `$1${ns(bar.from)}`) : usual;
  return (
    <p class="call-histogram-advice">
      <span class="spacer">
        {words}
        <code>
          {options.split(/(?=--)/).map((option) => (
            <span key={option}>{option}</span>
          ))}
        </code>
      </span>
      <button onClick={() => copyText(options)}>Copy</button>
      {id !== null && (
        <button onClick={() => captureCallgraph(id, /.*--slower-than (\w+)/.exec(options)?.[1])}>
          Capture
        </button>
      )}
    </p>
  );
}

interface BarsProps {
  id: number | null;
  bars: readonly BarRow[];
  notes: readonly string[];
}

function Bars({ id, bars, notes }: BarsProps) {
  const [index, setIndex] = useState(-1);
  const [clicked, setClicked] = useState<BarRow>();
  const { place, ticks } = axisOf(bars);
  const fullest = Math.max(...bars.map(({ calls }) => calls));
  const pointed = bars[index];
  const follow = (bar: BarRow | undefined) => {
    const call = bar && longestOf(bar);
    if (call) reveal(call);
    else setClicked(bar);
  };
  const onKeyDown = ({ key }: KeyboardEvent) => {
    const step = ARROW_STEPS[key];
    if (step) setIndex(Math.max(0, Math.min(bars.length - 1, index + step)));
    if (key === 'Enter') follow(pointed);
  };
  const [count, advice] = notes;
  return (
    <div class="panel call-histogram">
      <p class={pointed ? 'clip' : 'clip muted'} role="status" title={count}>
        {pointed ? describe(pointed) : count}
        {pointed && longestOf(pointed) && <span class="muted"> · click for the longest</span>}
      </p>
      <div
        class="call-histogram-bars"
        role="application"
        aria-label="Times of the calls"
        tabIndex={0}
        onKeyDown={onKeyDown}
        onBlur={() => setIndex(-1)}
        onPointerLeave={() => setIndex(-1)}
      >
        {ticks.map((time) => (
          <span key={time} class="call-histogram-tick" style={{ left: `${place(time)}%` }}>
            <span>{formatDuration(time).replace(/\.0+ /, ' ')}</span>
          </span>
        ))}
        {bars.map((bar, at) => (
          <div
            key={bar.from}
            class={at === index ? 'pointed' : undefined}
            data-calls={bar.calls}
            data-outlier={bar.outlier === 1}
            data-leads={longestOf(bar) !== null}
            style={{ left: `${place(bar.from)}%`, width: `${place(bar.to) - place(bar.from)}%` }}
            onPointerEnter={() => setIndex(at)}
            onClick={() => follow(bar)}
          >
            <span style={{ height: `${(100 * Math.log1p(bar.calls)) / Math.log1p(fullest)}%` }} />
          </div>
        ))}
      </div>
      {advice !== undefined && (
        <Advice id={id} note={advice} bar={bars.find((bar) => bar === clicked)} />
      )}
    </div>
  );
}

/** With no id, of the captured function, or else the one with the most time of its own. */
export function FunctionHistogram({ id }: { id: number | null }) {
  return (
    <Loaded from={useView<BarRow>('function-histogram', { 'function-id': id })}>
      {({ rows, notes }) =>
        rows.length ? (
          <Bars id={id} bars={rows} notes={notes} />
        ) : (
          <Empty title="No calls">{notes.join(' ')}</Empty>
        )
      }
    </Loaded>
  );
}
