// The Metrics tab: a tree of metrics to choose from, and a card for each that is chosen.
import './metrics.css';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row, TableData } from '../api/types';
import { revealing, useSetting } from '../state/store';
import { decodeRange, encodeRange } from '../state/url';
import { Table } from '../table/Table';
import { formatTime } from '../ui/format';
import { InToolbar } from '../ui/InToolbar';
import { useKeys } from '../ui/keys';
import { Link } from '../ui/Link';
import { Empty } from '../ui/Notice';
import { Split } from '../ui/Split';
import { BudgetButtons, BudgetsCard } from './Budgets';
import { chosenOf, decodeChosen, encodeChosen, firstChoice, isOfRow, type Chosen } from './chosen';
import { MetricCard } from './MetricCard';

/** Of the data palette, those that can't be taken for a value over its budget. */
const GRAPH_COLORS = [0, 2, 6, 4, 3, 7];

interface SelectorProps {
  metrics: TableData;
  chosen: readonly Chosen[];
  onChange: (chosen: readonly Chosen[]) => void;
}

function Selector({ metrics, chosen, onChange }: SelectorProps) {
  const isChosen = (row: Row) => chosen.some((metric) => isOfRow(metric, row));
  const toggle = (row: Row) => {
    const added = chosenOf(row);
    if (added)
      onChange(isChosen(row) ? chosen.filter((each) => !isOfRow(each, row)) : [...chosen, added]);
  };
  const name = (row: Row) =>
    row.kind === 'process' ? (
      <strong>{row.metric}</strong>
    ) : (
      <label class="check-cell" onDblClick={(event) => event.stopPropagation()}>
        <input type="checkbox" tabIndex={-1} checked={isChosen(row)} onChange={() => toggle(row)} />
        {row.metric}
        {row.kind === 'counter' && <span class="tag">counter</span>}
        {row.kind === 'gpu-event' && <span class="tag">GPU</span>}
        {row.kind === 'gpu-work' && <span class="tag">GPU batch</span>}
      </label>
    );
  return (
    <Table
      name="Metrics"
      source={metrics}
      columns={['metric', 'count']}
      openDepth={1}
      cells={{ metric: name }}
      onActivate={toggle}
    />
  );
}

function Metrics({ metrics }: { metrics: TableData }) {
  const [chosenText, setChosenText] = useSetting('metrics.shown', '');
  const [rangeText, setRangeText] = useSetting('metrics.range', '');
  const range = decodeRange(rangeText);
  const chosen = chosenText ? decodeChosen(chosenText) : firstChoice(metrics.rows);
  const choose = (next: readonly Chosen[]) => setChosenText(encodeChosen(next));
  const showAll = () => setRangeText('', 'push');
  useKeys('Graphs', [
    { keys: ['Drag'], description: 'Zoom to a range' },
    { keys: ['Escape'], description: 'Show the whole capture', run: showAll },
  ]);

  const page = useRef<HTMLDivElement>(null);
  const lastCount = useRef(chosen.length);
  useLayoutEffect(() => {
    if (chosen.length === lastCount.current + 1)
      page.current?.lastElementChild?.scrollIntoView({ block: 'nearest' });
    lastCount.current = chosen.length;
  }, [chosen.length]);

  const cards = chosen.map((metric, index) => {
    const process = metrics.rows.find(
      (row) => row.kind === 'process' && row.process_id === metric.processId,
    );
    return (
      process && (
        <MetricCard
          key={`${metric.processId} ${metric.kind} ${metric.name}`}
          metric={metric}
          process={String(process.metric)}
          color={GRAPH_COLORS[index % GRAPH_COLORS.length] ?? 0}
          range={range}
          onZoom={(to) => setRangeText(encodeRange(to), 'push')}
          onChange={(next) =>
            choose(chosen.flatMap((each) => (each === metric ? (next ?? []) : each)))
          }
        />
      )
    );
  });
  const selector = <Selector metrics={metrics} chosen={chosen} onChange={choose} />;
  return (
    <Split
      name="metric selector"
      side="left"
      initialSize="clamp(300px, 20%, 420px)"
      aside={selector}
    >
      <InToolbar>
        {range ? (
          <>
            <Link to={revealing(range)} title="Show this range on the timeline">
              {formatTime(range.from)} to {formatTime(range.to)}
            </Link>
            <button onClick={showAll}>Show whole capture</button>
          </>
        ) : (
          <span class="muted">
            Drag in a graph to zoom. Click a point to see it on the timeline.
          </span>
        )}
        <BudgetButtons chosen={chosen} />
      </InToolbar>
      <div ref={page} class="scroll page metric-cards">
        <BudgetsCard chosen={chosen} />
        {cards.some(Boolean) ? (
          cards
        ) : (
          <Empty title="No metric is chosen">Tick an event or a counter in the list.</Empty>
        )}
      </div>
    </Split>
  );
}

export function MetricsTab() {
  return (
    <Loaded from={useView('metrics')}>
      {(metrics) =>
        metrics.rows.length ? (
          <Metrics metrics={metrics} />
        ) : (
          <Empty title="No metrics">{metrics.notes.join(' ')}</Empty>
        )
      }
    </Loaded>
  );
}
