// How a comparison's changes, verdicts and histograms look.
import type { ColumnKind, Row } from '../api/types';
import { formatCell } from '../table/cells';
import type { CellRenderers } from '../table/parts';
import { formatCount, formatPercent } from '../ui/format';

type Side = 'left' | 'right';

const TONES: Record<string, string> = {
  regression: 'worse',
  slower: 'worse',
  faster: 'better',
  higher: 'moved',
  lower: 'moved',
};

const toneOf = ({ verdict }: Row) => TONES[String(verdict)] ?? 'muted';

export function formatChange(percent: Row[string]): string {
  if (typeof percent !== 'number') return '';
  if (percent >= 900) return `×${formatCount(percent / 100 + 1)}`;
  return `${percent > 0 ? '+' : ''}${formatPercent(percent)}`;
}

function Histogram({ row, side }: { row: Row; side: Side }) {
  const counts = row[`${side}_bars`]?.toString().split(' ').map(Number);
  if (!counts) return null;
  const most = Math.max(1, ...counts);
  return (
    <span class={`compare-bars ${side}`}>
      {counts.map((count, bar) => (
        <span key={bar} style={{ height: count ? `max(1.5px, ${(100 * count) / most}%)` : 0 }} />
      ))}
    </span>
  );
}

export const CELLS: CellRenderers = {
  change: (row) => <span class={toneOf(row)}>{formatChange(row.change)}</span>,
  verdict: (row) => <span class={toneOf(row)}>{row.verdict}</span>,
  left_histogram: (row) => <Histogram row={row} side="left" />,
  right_histogram: (row) => <Histogram row={row} side="right" />,
};

/** One row, large: its interval, and the two histograms over the same axis. */
export function RowDetails({ row, kind }: { row: Row; kind: ColumnKind }) {
  return (
    <section class="compare-details" aria-label="Histograms">
      <div>
        <h3 class="clip">{row.name}</h3>
        <p>
          {formatCell(row.left, kind) || 'none'} → {formatCell(row.right, kind) || 'none'}{' '}
          <strong class={toneOf(row)}>{formatChange(row.change)}</strong>
        </p>
        <p class="muted">
          {row.low == null
            ? 'The noise is not known.'
            : `With 99% confidence, between ${formatChange(row.low)} and ${formatChange(row.high)}.`}
        </p>
      </div>
      <div class="compare-plot">
        <Histogram row={row} side="left" />
        <Histogram row={row} side="right" />
        <p class="muted">
          <span>{formatCell(row.bars_from, kind)}</span>
          <span>{formatCell(row.bars_to, kind)} and over</span>
        </p>
      </div>
    </section>
  );
}
