// How a metric's values spread. A bar leads to its largest value on the timeline.
import { useState } from 'preact/hooks';
import type { Picture } from '../graph/draw';
import { formatBriefly } from '../graph/plot';
import { reveal } from '../state/store';
import { formatCounted, formatDuration, formatPercent } from '../ui/format';
import { dataColor, useTheme } from '../ui/theme';
import { peakOf, type BinRow } from './rows';

interface HistogramProps extends Omit<Picture, 'points'> {
  label: string;
  bins: readonly BinRow[];
}

const ARROW_STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

export function Histogram({ label, bins, shape, color, budget }: HistogramProps) {
  useTheme();
  const [index, setIndex] = useState(-1);
  const show = (value = 0) => (shape === 'bars' ? formatDuration : formatBriefly)(value);
  const fullest = Math.max(...bins.map((bin) => bin.count));
  const pointed = bins[index];
  const follow = (bin: BinRow | undefined) => {
    const target = bin && peakOf(bin);
    if (target) reveal(target);
  };
  const onKeyDown = ({ key }: KeyboardEvent) => {
    const step = ARROW_STEPS[key];
    if (step) setIndex(Math.max(0, Math.min(bins.length - 1, index + step)));
    if (key === 'Enter') follow(pointed);
  };

  return (
    <div
      class="histogram"
      role="application"
      aria-label={label}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onBlur={() => setIndex(-1)}
    >
      <div class="histogram-bars" onPointerLeave={() => setIndex(-1)}>
        {bins.map((bin, place) => (
          <div
            key={place}
            class={place === index ? 'pointed' : undefined}
            data-count={bin.count}
            onPointerEnter={() => setIndex(place)}
            onClick={() => follow(bin)}
          >
            {bin.count > 0 && (
              <span
                style={{
                  height: `${(100 * bin.count) / fullest}%`,
                  background:
                    budget !== null && bin.from >= budget ? 'var(--budget)' : dataColor(color),
                }}
              />
            )}
          </div>
        ))}
      </div>
      <p class="histogram-axis" role="status">
        {pointed ? (
          <strong class="clip">
            {show(pointed.from)} to {show(pointed.to)}: {formatCounted(pointed.count, 'value')},{' '}
            {formatPercent(pointed.percent)}
          </strong>
        ) : (
          <>
            <span>{show(bins[0]?.from)}</span>
            {bins.length > 2 && <span>{show(bins[Math.floor(bins.length / 2)]?.from)}</span>}
            <span>{show(bins.at(-1)?.to)}</span>
          </>
        )}
      </p>
    </div>
  );
}
