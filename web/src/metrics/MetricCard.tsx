// One metric: its statistics, its graph and its histogram.
import { useMemo } from 'preact/hooks';
import { useCapture } from '../api/captures';
import { during, ns, viewUrl } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import { BudgetField, parseBudget } from '../graph/BudgetField';
import type { Picture } from '../graph/draw';
import { formatValue } from '../graph/plot';
import { TimeGraph } from '../graph/TimeGraph';
import type { TimeRange } from '../state/selection';
import { revealing } from '../state/store';
import { Card } from '../ui/Card';
import { Dropdown } from '../ui/Choice';
import { download } from '../ui/export';
import { formatCount } from '../ui/format';
import { IconButton } from '../ui/Icon';
import { Link } from '../ui/Link';
import { Empty } from '../ui/Notice';
import { MEASURES, optionsOf, type Chosen } from './chosen';
import { Histogram } from './Histogram';
import { peakOf, type BinRow, type GraphRow, type StatsRow } from './rows';

interface MetricCardProps {
  metric: Chosen;
  process: string;
  color: number;
  /** Null for the whole capture. */
  range: TimeRange | null;
  onZoom: (range: TimeRange) => void;
  onChange: (metric: Chosen | null) => void;
}

const GRAPH_POINTS = 800;
const BIN_COUNT = 30;
const CSV_POINTS = 10_000;

const STATISTICS = [
  ['min', 'Min'],
  ['median', 'Median'],
  ['mean', 'Mean'],
  ['p95', '95%'],
  ['p99', '99%'],
] as const;

function Statistics({ row, shape }: { row: StatsRow; shape: Picture['shape'] }) {
  const peak = peakOf(row);
  const max = formatValue(row.max, shape);
  const entries = [
    ['Count', formatCount(row.count)],
    ...STATISTICS.map(([key, title]) => [title, formatValue(row[key], shape)] as const),
    ['Max', peak ? <Link to={revealing(peak)}>{max}</Link> : max],
    ...(row.over_budget === null ? [] : [['Over budget', formatCount(row.over_budget)] as const]),
  ] as const;
  return (
    <dl>
      {entries.map(([title, value]) => (
        <div key={title} data-statistic={title}>
          <dt>{title}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function MetricCard({ metric, process, color, range, onZoom, onChange }: MetricCardProps) {
  const { duration } = useCapture();
  const shape = metric.kind === 'counter' ? 'steps' : 'bars';
  const budget = parseBudget(metric.budget, shape);
  const options = { ...optionsOf(metric), ...during(range) };
  const graph = useView<GraphRow>('metric-graph', { ...options, points: GRAPH_POINTS });
  const bins = useView<BinRow>('metric-histogram', { ...options, bins: BIN_COUNT });
  const stats = useView<StatsRow>('metric-stats', {
    ...options,
    budget: budget !== null && shape === 'bars' ? ns(budget) : budget,
  });
  const points = useMemo(
    () => graph.data?.rows.map((row) => ({ ...row, target: peakOf(row) })) ?? [],
    [graph.data],
  );
  const statsRow = stats.data?.rows[0];
  const look = { shape, color, budget } as const;
  const saveCsv = () =>
    download('metric.csv', viewUrl('metric-graph', { ...options, points: CSV_POINTS }, '.csv'));

  const tools = (
    <>
      <span class="muted clip">
        {metric.kind.startsWith('gpu') ? `${process}, on the GPU` : process}
      </span>
      <span class="spacer" />
      {metric.kind === 'event' && (
        <Dropdown
          label="Measure"
          options={MEASURES}
          value={metric.measure}
          onChange={(measure) => onChange({ ...metric, measure })}
        />
      )}
      <BudgetField
        text={metric.budget}
        shape={shape}
        onChange={(text) => onChange({ ...metric, budget: text })}
      />
      <IconButton icon="download" label="Save as CSV" onClick={saveCsv} />
      <IconButton icon="close" label="Remove graph" onClick={() => onChange(null)} />
    </>
  );
  return (
    <Card title={metric.name} class="metric" tools={tools}>
      <div class="metric-statistics" aria-busy={stats.loading || bins.loading}>
        {statsRow && <Statistics row={statsRow} shape={shape} />}
        <span class="muted clip">
          {stats.error ?? bins.error ?? (statsRow && stats.data?.notes.join(' '))}
        </span>
      </div>
      <Loaded from={graph}>
        {({ notes }) =>
          points.length === 0 ? (
            <Empty title="No values">{notes.join(' ')}</Empty>
          ) : (
            <div class="metric-plots">
              <TimeGraph
                label={`Graph of ${metric.name}`}
                range={range ?? { from: 0, to: duration }}
                points={points}
                onZoom={onZoom}
                {...look}
              />
              <Histogram
                label={`Histogram of ${metric.name}`}
                bins={bins.data?.rows ?? []}
                {...look}
              />
            </div>
          )
        }
      </Loaded>
    </Card>
  );
}
