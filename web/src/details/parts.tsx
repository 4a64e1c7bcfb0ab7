// The pieces that every kind of element is described with.
import type { ComponentChildren } from 'preact';
import { cssColor } from '../timeline/paint';
import { formatDuration } from '../ui/format';
import { Link } from '../ui/Link';
import { selecting, type ElementRow } from './element';

export function colorOf({ kind, name, color }: ElementRow): string | undefined {
  if (kind === 'state') return `var(--state-${name})`;
  return color === null ? undefined : cssColor(color);
}

export function Heading({
  title,
  color,
  aside,
}: {
  title: string;
  color?: string;
  aside?: string;
}) {
  return (
    <div class="details-heading">
      {color && <span class="swatch" style={{ background: color }} />}
      <h3>{title}</h3>
      <span class="number">{aside}</span>
    </div>
  );
}

/** Those without a value are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  const known = Object.entries(of).filter(([, value]) => value != null && value !== false);
  return (
    <dl class="details-facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd data-fact={name}>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <h4>{title}</h4>
      {children}
    </section>
  );
}

interface RowLinksProps {
  title: string;
  rows: readonly ElementRow[];
  label: (row: ElementRow) => string;
  note?: (row: ElementRow) => string | null;
}

/** A section of other elements, each with its duration. Nothing if there are none. */
export function RowLinks({ title, rows, label, note }: RowLinksProps) {
  if (rows.length === 0) return null;
  return (
    <Section title={title}>
      {rows.map((row, place) => (
        <Link key={place} class="details-link" to={selecting(row)} title={label(row)}>
          <span class="swatch" style={{ background: colorOf(row) }} />
          <span class="clip">{label(row)}</span>
          <span class="number">{formatDuration(row.duration)}</span>
          {note?.(row) && <span class="details-note clip">{note(row)}</span>}
        </Link>
      ))}
    </Section>
  );
}
