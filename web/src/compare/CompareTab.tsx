// The Compare tab: two sides of one or more runs, or the frames over a budget against those under.
import './compare.css';
import { useState } from 'preact/hooks';
import { hasCallTree, useCapture, useShownCaptures, type CaptureFacts } from '../api/captures';
import { captureUrl, fetchTable } from '../api/client';
import { useLoad, useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { ColumnKind, Row, TableData } from '../api/types';
import { BudgetField, parseBudget, USUAL_FRAME_BUDGET } from '../graph/BudgetField';
import { MEASURES } from '../metrics/chosen';
import { FlameGraph } from '../stacks/FlameGraph';
import { STACK_SOURCES } from '../stacks/StackTree';
import { useChoice, useSetting } from '../state/store';
import { formatCell } from '../table/cells';
import { Table } from '../table/Table';
import { hasTrace } from '../trace/state';
import { Dropdown, Segmented } from '../ui/Choice';
import { Empty } from '../ui/Notice';
import { token } from '../ui/theme';
import { ToolbarControls, ToolbarItems, Toolbar, ToolbarContext } from '../ui/Toolbar';
import { CELLS, formatChange, RowDetails } from './cells';
import { Runs } from './Runs';
import { objectionTo, openRuns, spareCapture } from './sides';

const RUNS = { value: 'runs', label: 'Captures or ranges' } as const;
const FRAMES = { value: 'frames', label: 'Frames over budget' } as const;
const OF_EVENTS = [
  { value: 'events', label: 'Events' },
  { value: 'counters', label: 'Counters' },
] as const;
const OF_FUNCTIONS = [
  { value: 'functions', label: 'Functions' },
  { value: 'stacks', label: 'Flame graph' },
] as const;
const STATISTICS = [
  { value: 'median', label: 'Median' },
  { value: 'mean', label: 'Mean' },
  { value: 'p95', label: '95th percentile' },
  { value: 'p99', label: '99th percentile' },
] as const;
const SOURCES = [{ value: '', label: 'Cost of functions' }, ...STACK_SOURCES] as const;
const WIDTHS = [
  { value: 'right', label: 'Widths of the right' },
  { value: 'left', label: 'Widths of the left' },
] as const;
const OPEN_LEVELS = 4;

/** Orange grew and blue shrank; the deeper, the more. A change within the noise stays pale. */
function tint({ left, right, verdict }: Row): [color: string, alpha: number] {
  const change = (Number(right) - Number(left)) / Math.max(Number(left), Number(right)) || 0;
  if (Math.abs(change) < 0.02) return [token('--border-strong'), 0.45];
  const depth = verdict === 'within noise' ? 0 : Math.min(1, 2 * Math.abs(change));
  return [token(change > 0 ? '--budget' : '--data-0'), 0.16 + 0.6 * depth];
}

function describe({ left, right, change }: Row, kind: ColumnKind): string {
  const values = `${formatCell(left, kind)} → ${formatCell(right, kind)}`;
  return left == null ? '' : `${values} ${formatChange(change)}`;
}

function Differences({ data }: { data: TableData }) {
  const [width, setWidth] = useChoice('compare.width', WIDTHS);
  const kind = data.columns[1]?.kind ?? 'any';
  return (
    <>
      <Toolbar>
        <Dropdown label="Widths" options={WIDTHS} value={width} onChange={setWidth} />
        <span class="worse">■ {kind === 'duration' ? 'slower' : 'higher'}</span>
        <span class="better">■ {kind === 'duration' ? 'faster' : 'lower'}</span>
      </Toolbar>
      <FlameGraph
        name="Comparison"
        data={data}
        weight={width}
        tint={tint}
        describe={(row) => describe(row, kind)}
      />
      <p class="compare-notes muted">{data.notes.join(' ')}</p>
    </>
  );
}

function Changes({ data }: { data: TableData }) {
  const [cursor, setCursor] = useState<Row>();
  const drawn = data.rows.filter((row) => row.left_bars != null);
  const row = cursor && drawn.includes(cursor) ? cursor : drawn[0];
  const name = `Compared ${data.columns[0]?.title.toLowerCase()}s`;
  return (
    <>
      <Table name={name} source={data} cells={CELLS} openDepth={OPEN_LEVELS} onCursor={setCursor} />
      {row && <RowDetails row={row} kind={data.columns[1]?.kind ?? 'any'} />}
    </>
  );
}

function hasOnlyFunctions(capture: CaptureFacts): boolean {
  return hasCallTree(capture) || hasTrace(capture);
}

/** Returns the options `left`, `right` and `budget` (null until known), their controls, and why
 * those sides cannot be compared. */
function useSides() {
  const capture = useCapture();
  const shown = useShownCaptures();
  const byFrames = shown.length === 1 && !hasOnlyFunctions(capture);
  const [mode, setMode] = useChoice('compare.mode', byFrames ? [FRAMES, RUNS] : [RUNS, FRAMES]);
  const [first = capture, second = capture] = shown;
  const usualLeft = String(mode === 'frames' ? capture.id : first.id);
  const usualRight = String(capture.id === first.id ? second.id : capture.id);
  const [chosenLeft, setLeft] = useSetting('compare.left', usualLeft);
  const [chosenRight, setRight] = useSetting('compare.right', usualRight);
  const left = openRuns(chosenLeft, shown, usualLeft);
  const right = openRuns(chosenRight, shown, usualRight);
  const inUse = mode === 'runs' ? [left, right] : [left];
  const spare = spareCapture(inUse, shown);
  const objection = objectionTo(inUse, shown);
  const [limit, setLimit] = useSetting('compare.budget', USUAL_FRAME_BUDGET);
  const [chosenEvent, setEvent] = useSetting('compare.event', '');
  const metrics = useView(mode === 'frames' ? 'metrics' : null);
  const events = metrics.data?.rows.filter(({ kind }) => kind === 'event') ?? [];
  const event = chosenEvent || ((events.find((row) => row.is_frame) ?? events[0])?.metric ?? '*');
  const formats = [...new Set([event, ...events.map(({ metric }) => metric)].map(String))];

  const controls = (
    <div class="toolbar compare-sides" aria-busy={metrics.loading}>
      <Segmented label="Sides" options={[RUNS, FRAMES]} value={mode} onChange={setMode} />
      <Runs label={mode === 'runs' ? 'Left' : 'In'} runs={left} spare={spare} onChange={setLeft} />
      {mode === 'runs' ? (
        <Runs label="Right" runs={right} spare={spare} onChange={setRight} />
      ) : (
        <>
          <Dropdown
            label="Frames"
            options={formats.map((value) => ({ value, label: value }))}
            value={String(event)}
            onChange={(to) => setEvent(to)}
          />
          <BudgetField text={limit} shape="bars" onChange={setLimit} />
        </>
      )}
    </div>
  );
  const budget = `${event}<=${(parseBudget(limit, 'bars') ?? 0) / 1e6} ms`;
  const sides: Record<string, string> =
    mode === 'runs' ? { left, right } : { left, right: left, budget };
  return [metrics.loading || objection ? null : sides, controls, objection] as const;
}

export function CompareTab() {
  const aspects = hasOnlyFunctions(useCapture())
    ? OF_FUNCTIONS
    : ([...OF_EVENTS, ...OF_FUNCTIONS] as const);
  // Until the user chooses, the server takes events, or else what the captures do have.
  const [chosen, setShow] = useSetting<string>(
    'compare.show',
    '',
    aspects.map(({ value }) => value),
  );
  const asked = chosen || (aspects === OF_FUNCTIONS ? 'functions' : '');
  const [measure, setMeasure] = useChoice('compare.measure', MEASURES);
  const [statistic, setStatistic] = useChoice('compare.statistic', STATISTICS);
  const [source, setSource] = useChoice('compare.source', SOURCES);
  const [toolbarItems] = useState(() => new ToolbarItems());
  const [sides, controls, objection] = useSides();
  const query = new URLSearchParams({
    ...sides,
    show: asked,
    statistic,
    ...((asked === 'events' || !asked) && { measure }),
    ...(OF_FUNCTIONS.some(({ value }) => value === asked) && { source }),
  });
  const url = captureUrl(`compare?${query.toString()}`);
  const comparison = useLoad(sides && url, async (signal) => {
    const data = await fetchTable(url, signal);
    return { show: asked || `${data.columns[0]?.title.toLowerCase()}s`, data };
  });
  const show = asked || (comparison.data?.show ?? 'events');
  const ofEvents = OF_EVENTS.some(({ value }) => value === show);
  return (
    <div class="panel compare">
      {controls}
      <div class="toolbar">
        <Segmented label="Show" options={aspects} value={show} onChange={setShow} />
        {!ofEvents && (
          <Dropdown
            label="Source"
            options={SOURCES}
            value={source}
            onChange={(to) => {
              setShow(show);
              setSource(to);
            }}
          />
        )}
        {ofEvents && (
          <Dropdown
            label="Statistic"
            options={STATISTICS}
            value={statistic}
            onChange={setStatistic}
          />
        )}
        {show === 'events' && (
          <Dropdown label="Measure" options={MEASURES} value={measure} onChange={setMeasure} />
        )}
        <ToolbarControls of={toolbarItems} />
      </div>
      <ToolbarContext.Provider value={toolbarItems}>
        {objection ? (
          <Empty title="These runs cannot be compared">{objection}</Empty>
        ) : (
          <Loaded from={comparison}>
            {(loaded) =>
              loaded.show === 'stacks' ? (
                <Differences data={loaded.data} />
              ) : (
                <Changes key={loaded.show} data={loaded.data} />
              )
            }
          </Loaded>
        )}
      </ToolbarContext.Provider>
    </div>
  );
}
