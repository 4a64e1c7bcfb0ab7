// A function's part in the samples of the range: its own share, its callers and its callees.
import { during } from '../api/client';
import { useView } from '../api/hooks';
import type { ViewRow } from '../api/types';
import { useStore } from '../state/store';
import { formatCount, formatPercent } from '../ui/format';
import { Link } from '../ui/Link';
import { Facts, Section } from './parts';

type NodeRow = ViewRow<
  'stacks',
  'depth' | 'name' | 'inclusive' | 'inclusive_percent' | 'exclusive'
>;

const NODE_LIMIT = 2000;
const LISTED_COUNT = 8;

function Neighbours({ title, rows = [] }: { title: string; rows?: readonly NodeRow[] }) {
  const nearest = rows.filter(({ depth }) => depth === 1).slice(0, LISTED_COUNT);
  if (nearest.length === 0) return null;
  return (
    <Section title={title}>
      {nearest.map(({ name, function_id: id, inclusive_percent: share }, place) => (
        <Link
          key={place}
          class="details-link"
          title={name}
          to={id === null ? {} : { selection: { kind: 'function', id } }}
        >
          <span class="cell-bar" style={{ '--share': `${share}%` }} />
          <span class="clip">{name}</span>
          <span class="number">{formatPercent(share)}</span>
        </Link>
      ))}
    </Section>
  );
}

export function FunctionSamples({ id }: { id: number }) {
  const range = useStore((state) => state.range);
  const options = { ...during(range), 'root-id': id, group: 'none', limit: NODE_LIMIT };
  const callees = useView<NodeRow>('stacks', options);
  const callers = useView<NodeRow>('stacks', { ...options, inverted: true });
  // Callers start from a recursion's innermost call, so only they count all of its own samples.
  const own = callers.data?.rows[0];
  return (
    <div aria-busy={callees.loading || callers.loading}>
      {own && (
        <Section title={range ? 'Samples in the range' : 'Samples'}>
          <Facts
            of={{ Inclusive: formatCount(own.inclusive), Exclusive: formatCount(own.exclusive) }}
          />
        </Section>
      )}
      <Neighbours title="Callers" rows={callers.data?.rows} />
      <Neighbours title="Callees" rows={callees.data?.rows} />
    </div>
  );
}
